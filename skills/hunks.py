"""An edit as separate changes, any of which can be made without the others."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from skills.diffs import FileDiff, diff
from skills.encodings import Encoding, detect, encode_like, line_endings, with_lf
from skills.files import File, Files, clashes, folders_of

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class Change:
    path: str
    kind: Literal["lines", "added", "deleted", "replaced", "encoding", "mode"]
    """`replaced` is a file that is binary or too large to compare; `encoding` covers line endings too."""
    old_line: int = 1
    """Where `removed` starts in the old file. An insertion goes before this line."""
    new_line: int = 1
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


def split(old: Files, new: Files) -> list[Change]:
    """The changes, by path and then by line. One unchanged line is enough to keep two of them apart."""
    return [change for file in diff(old, new) for change in _changes(file, old, new)]


def apply(old: Files, new: Files, chosen: Collection[int]) -> Files:
    """The old files with only the changes at these indexes of `split`.

    No tree can hold a file and a folder of one name, so an added file displaces what stands in its way.
    """
    changes, wanted = split(old, new), set(chosen)
    if unknown := wanted.difference(range(len(changes))):
        raise ValueError(f"The edit has {len(changes)} changes, so none has the index {min(unknown)}.")
    files = dict(old)
    for path, group in groupby(enumerate(changes), key=lambda entry: entry[1].path):
        marked = [(change, index in wanted) for index, change in group]
        if all(taken for _, taken in marked):
            if path in new:
                files[path] = new[path]
            else:
                del files[path]
        elif any(taken for _, taken in marked):
            files[path] = _in_part(old[path], new[path], marked)
    if contested := set(clashes(files)):
        return {p: file for p, file in files.items() if p in new or contested.isdisjoint([p, *folders_of(p)])}
    return files


def _changes(file: FileDiff, old: Files, new: Files) -> Iterator[Change]:
    runs = list(_runs(file))
    if file.status != "changed":
        removed, added = (runs[0].removed, runs[0].added) if runs else ((), ())
        yield Change(file.path, file.status, removed=removed, added=added)
        return
    before, after = old[file.path], new[file.path]
    if runs:
        yield from runs
        if _saved_differently(before.data, after.data, runs):
            yield Change(file.path, "encoding")
    elif before.data != after.data:
        same = not file.binary and with_lf(_read(before.data)[0]) == with_lf(_read(after.data)[0])
        yield Change(file.path, "encoding" if same else "replaced")
    if before.executable != after.executable:
        yield Change(file.path, "mode")


def _runs(file: FileDiff) -> Iterator[Change]:
    for hunk in file.hunks:
        # A hunk opens with context unless it is at the top of the file.
        old_line = new_line = 1
        for unchanged, group in groupby(hunk.lines, key=lambda line: line.kind == "context"):
            lines = list(group)
            if unchanged:
                old_line, new_line = (lines[-1].old_number or 0) + 1, (lines[-1].new_number or 0) + 1
            else:
                removed = tuple(line.text for line in lines if line.kind == "removed")
                added = tuple(line.text for line in lines if line.kind == "added")
                yield Change(file.path, "lines", old_line, new_line, removed, added)


def _read(data: bytes) -> tuple[str, Encoding]:
    found = detect(data)
    assert found is not None
    return found


def _saved_differently(old: bytes, new: bytes, runs: Sequence[Change]) -> bool:
    """Whether the files differ in anything but the changed lines."""
    (old_text, old_encoding), (new_text, new_encoding) = _read(old), _read(new)
    spliced = _splice(old_text, new_text, [(run, True) for run in runs], onto_new=False)
    return old_encoding != new_encoding or spliced != new_text


def _in_part(old: File, new: File, marked: Sequence[tuple[Change, bool]]) -> File:
    taken = {change.kind for change, is_taken in marked if is_taken}
    executable = new.executable if "mode" in taken else old.executable
    content = [is_taken for change, is_taken in marked if change.kind != "mode"]
    if all(content) or not any(content):
        return File(new.data if all(content) else old.data, executable)
    runs = [(change, is_taken) for change, is_taken in marked if change.kind == "lines"]
    onto_new = "encoding" in taken
    base = new.data if onto_new else old.data
    text = _splice(_read(old.data)[0], _read(new.data)[0], runs, onto_new)
    base_text, encoding = _read(base)
    resaved = any(change.kind == "encoding" for change, _ in marked)
    # Lines from a file that was saved another way must not bring its line endings, or need its encoding.
    if resaved and (len(line_endings(base_text)) == 1 or not _can_hold(encoding, text)):
        return File(encode_like(text, base), executable)
    return File(encoding.encode(text), executable)


def _can_hold(encoding: Encoding, text: str) -> bool:
    return text.encode(encoding.codec, errors="replace").decode(encoding.codec) == text


def _splice(old: str, new: str, runs: Sequence[tuple[Change, bool]], onto_new: bool) -> str:
    """Each run from the side that its flag names, and the lines between runs from the base."""
    old_lines, new_lines = _LINE.findall(old), _LINE.findall(new)
    base = new_lines if onto_new else old_lines
    pieces: list[str] = []
    at = 0
    for run, taken in runs:
        before = slice(run.old_line - 1, run.old_line - 1 + len(run.removed))
        after = slice(run.new_line - 1, run.new_line - 1 + len(run.added))
        place = after if onto_new else before
        pieces += base[at : place.start]
        pieces += new_lines[after] if taken else old_lines[before]
        at = place.stop
    return "".join([*pieces, *base[at:]])
