"""Three-way merge of a workspace's files. Swapping the arguments' roles makes it a revert."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from skills.encodings import detect, encode_like, line_endings, with_lf
from skills.files import File, Files, changed_paths, check_files, clashes
from skills.git_command import run_git
from workspaces.errors import Conflict

_PATHS_NAMED = 10


class MergeConflict(Conflict):
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = tuple(paths)
        super().__init__(self.paths)

    def __str__(self) -> str:
        more = len(self.paths) - _PATHS_NAMED
        named = ", ".join(self.paths[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")
        return f"Two changes conflict in {named}. Edit the current files by hand to get the result you want."


def merge(base: Files, ours: Files, theirs: Files) -> Files:
    """`ours` with the changes that lead from `base` to `theirs`. A rename is a deletion and an addition."""
    merged = dict(ours)
    conflicts = []
    for path in changed_paths(base, theirs):
        old, mine, other = base.get(path), ours.get(path), theirs.get(path)
        if mine in (old, other):
            if other:
                merged[path] = other
            else:
                merged.pop(path, None)
        elif old and mine and other and (data := _merge_data(old.data, mine.data, other.data)) is not None:
            executable = other.executable if mine.executable == old.executable else mine.executable
            merged[path] = File(data, executable)
        else:
            conflicts.append(path)
    if conflicts := sorted({*conflicts, *clashes(merged)}):
        raise MergeConflict(conflicts)
    check_files(merged)
    return merged


def _merge_data(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    found = [text for text in map(detect, (base, ours, theirs)) if text]
    if len(found) < 3:
        return None
    forms = [(encoding, line_endings(text)[:1]) for text, encoding in found]
    if forms[0] == forms[1] == forms[2] and b"\0" not in base + ours + theirs:
        return _merge_lines(base, ours, theirs)
    # Git takes UTF-16 for binary, and a change of line endings for a change of every line. So merge
    # the text, then save it in the form of the side that changed the form.
    text = _merge_lines(*(with_lf(text).encode() for text, _ in found))
    return None if text is None else encode_like(text.decode(), theirs if forms[1] == forms[0] else ours)


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    with tempfile.TemporaryDirectory(prefix="pawl-merge-") as scratch:
        sides = {"ours": ours, "base": base, "theirs": theirs}
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        # The status is the number of conflicts, up to 127.
        result = run_git(Path(scratch), "merge-file", "--stdout", "--quiet", *sides, ok=range(128))
    return None if result.status else result.output
