"""What changed between two sets of files, line by line, for a page or as text."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skills.encodings import Encoding, detect, line_endings, with_lf
from skills.files import File, Files, changed_paths
from skills.git_command import run_git

# Each line shown is an object in memory, so past these a file's change is only noted.
FILE_LINES = 200_000
TOTAL_LINES = 1_000_000

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_ENDING_NAMES = {"\n": "LF", "\r\n": "CRLF", "\r": "CR"}
_SIGNS = {"context": " ", "added": "+", "removed": "-"}
_NO_NEWLINE = "\\ No newline at end of file"

_Decoded = tuple[str, Encoding]


@dataclass(frozen=True)
class Line:
    kind: Literal["context", "added", "removed"]
    old_number: int | None
    new_number: int | None
    text: str
    newline: bool = True
    """False for a file's last line if no line break ends it."""


@dataclass(frozen=True)
class Hunk:
    header: str
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class FileDiff:
    path: str
    status: Literal["added", "deleted", "changed"]
    binary: bool
    note: str
    """Sentences on whatever changed that the hunks do not show; empty if they show it all."""
    hunks: tuple[Hunk, ...]
    added: int
    removed: int


def diff(old: Files, new: Files) -> list[FileDiff]:
    """One entry for each path that differs, in path order. Lines are compared as decoded text."""
    paths = changed_paths(old, new)
    notes: dict[str, list[str]] = {}
    texts: dict[str, tuple[str, str]] = {}
    binary = set()
    room = TOTAL_LINES
    for path in paths:
        a, b = old.get(path), new.get(path)
        notes[path] = list(_mode_notes(a, b))
        before, after = detect(a.data if a else b""), detect(b.data if b else b"")
        if before is None or after is None:
            binary.add(path)
            sizes = " to ".join(f"{len(file.data):,}" for file in (a, b) if file)
            notes[path].append(f"Binary file, {sizes} bytes.")
            continue
        if a and b:
            notes[path] += _form_notes(before, after)
        pair = with_lf(before[0]), with_lf(after[0])
        lines = [text.count("\n") for text in pair]
        if pair[0] == pair[1]:
            notes[path] += [] if a and b else ["Empty file."]
        elif max(lines) > FILE_LINES or sum(lines) > room:
            notes[path].append(f"Too large to show: {lines[0]:,} lines before, {lines[1]:,} after.")
        else:
            texts[path] = pair
            room -= sum(lines)
    hunks = _compare(texts)
    return [
        FileDiff(
            path=path,
            status="added" if path not in old else "deleted" if path not in new else "changed",
            binary=path in binary,
            note=" ".join(notes[path]),
            hunks=hunks.get(path, ()),
            added=_count(hunks.get(path, ()), "added"),
            removed=_count(hunks.get(path, ()), "removed"),
        )
        for path in paths
    ]


def unified(diffs: Iterable[FileDiff]) -> str:
    """The usual text form. A note stands above its file, where `patch` passes over it."""
    rows = []
    for change in diffs:
        if change.note:
            rows.append(f"# {change.path}: {change.note}")
        if change.hunks:
            rows.append("--- /dev/null" if change.status == "added" else f"--- a/{change.path}")
            rows.append("+++ /dev/null" if change.status == "deleted" else f"+++ b/{change.path}")
        for hunk in change.hunks:
            rows.append(hunk.header)
            for line in hunk.lines:
                rows.append(_SIGNS[line.kind] + line.text + ("" if line.newline else f"\n{_NO_NEWLINE}"))
    return "".join(f"{row}\n" for row in rows)


def _count(hunks: Iterable[Hunk], kind: str) -> int:
    return sum(line.kind == kind for hunk in hunks for line in hunk.lines)


def _mode_notes(old: File | None, new: File | None) -> Iterator[str]:
    if new and new.executable != bool(old and old.executable):
        yield "Now executable." if new.executable else "No longer executable."


def _form_notes(old: _Decoded, new: _Decoded) -> Iterator[str]:
    (old_text, old_encoding), (new_text, new_encoding) = old, new
    if old_encoding != new_encoding:
        yield f"Encoding changed from {old_encoding} to {new_encoding}."
    before, after = (
        " and ".join(sorted(_ENDING_NAMES[ending] for ending in line_endings(text))) for text in (old_text, new_text)
    )
    if before and after and before != after:
        yield f"Line endings changed from {before} to {after}."
    elif old_text != new_text and with_lf(old_text) == with_lf(new_text):
        yield "Line endings changed on some lines."
    ended, ends = (text.endswith(("\n", "\r")) for text in (old_text, new_text))
    if old_text and new_text and ended != ends:
        yield f"The final line break was {'added' if ends else 'removed'}."


def _compare(texts: Mapping[str, tuple[str, str]]) -> dict[str, tuple[Hunk, ...]]:
    """Diffs every pair in one run of git, whose algorithm, unlike difflib's, bounds its worst case."""
    if not texts:
        return {}
    paths = list(texts)
    with tempfile.TemporaryDirectory(prefix="pawl-diff-") as scratch:
        for side, folder in enumerate(("old", "new")):
            Path(scratch, folder).mkdir()
            # Numbered, so that no user's path has to be read back from git's output.
            for number, path in enumerate(paths):
                Path(scratch, folder, str(number)).write_bytes(texts[path][side].encode())
        options = ("--no-index", "--no-renames", "--text", "--unified=3")
        output = run_git(Path(scratch), "diff", *options, "old", "new", ok=(1,)).output.decode()
    hunks = {}
    for section in f"\n{output}".split("\ndiff --git a/old/")[1:]:
        head, *bodies = section.removesuffix("\n").split("\n@@")
        hunks[paths[int(head.partition(" ")[0])]] = tuple(_hunk(f"@@{body}") for body in bodies)
    return hunks


def _hunk(text: str) -> Hunk:
    first, *rows = text.split("\n")
    header = _HUNK_HEADER.match(first)
    assert header is not None
    old, new = int(header[1]), int(header[2])
    lines = []
    for row, following in zip(rows, [*rows[1:], ""], strict=True):
        sign, content, newline = row[0], row[1:], following != _NO_NEWLINE
        if sign == "+":
            lines.append(Line("added", None, new, content, newline))
        elif sign == "-":
            lines.append(Line("removed", old, None, content, newline))
        elif sign == " ":
            lines.append(Line("context", old, new, content, newline))
        old += sign in " -"
        new += sign in " +"
    return Hunk(header[0], tuple(lines))
