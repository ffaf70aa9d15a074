"""Path patterns, read as .gitignore reads them, but blind to letter case and with no negation."""

import re
import unicodedata
from fnmatch import fnmatchcase

from skills.files import PATH_BYTES


def glob_problem(pattern: str) -> str | None:
    """Why a pattern cannot mean what its writer hoped, if it cannot."""
    names = _names(pattern)
    if not names or len(pattern) > PATH_BYTES:
        return "is not a path pattern; write one like eval/**"
    if pattern.startswith("!"):
        return "starts with '!', but a pattern cannot be negated; list only what is protected"
    if "\\" in pattern:
        return "holds a backslash; separate folders with /"
    if ".." in names:
        return "holds '..'; give it from the workspace's top folder"
    if re.search(r"\{.*,.*\}", pattern):
        return "holds a {a,b} choice; write one pattern for each"
    if any(name.rfind("[") > name.rfind("]") for name in names):
        return "has a '[' that is never closed; close it, or write [[] for the character itself"
    return None


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern matches the path or a folder that holds it."""
    names = _names(path)
    # Each number is a count of leading names that the pattern so far can account for. Tracking
    # them all at once means that no pattern can make the search backtrack.
    reached = {0} if "/" in pattern.rstrip("/") else set(range(len(names)))
    for part in _names(pattern):
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
    return bool(reached)


def _names(path: str) -> list[str]:
    # On macOS, Eval/x overwrites eval/x in a checkout, so every spelling must count as the same path.
    folded = unicodedata.normalize("NFC", path.casefold())
    return [name for name in folded.split("/") if name not in ("", ".")]
