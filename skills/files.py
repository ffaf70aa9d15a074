"""A workspace's files as a value: paths to bytes, with no links and no empty folders."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import quoted

# What Linux and macOS allow: 255 bytes a name and, on macOS, 1,024 a path, checkout folder included.
NAME_BYTES = 255
PATH_BYTES = 768

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_NOT_UNICODE = re.compile(r"[\ud800-\udfff]")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
# macOS ignores these characters in a name; Windows ignores trailing dots and has short names and streams.
_IGNORED_BY_MACOS = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


Files = Mapping[str, File]


def is_manifest(path: str) -> bool:
    return path.casefold() in ("manifest.yaml", "manifest.yml")


def check_path(path: str) -> str:
    """Returns the path if it is safe to store and to check out anywhere, and raises Invalid if not."""
    if problem := _path_problem(path):
        raise Invalid(f"The path {quoted(path)} {problem}.")
    return path


def _path_problem(path: str) -> str | None:
    if _NOT_UNICODE.search(path):
        return "is not valid UTF-8; rename the file"
    if _UNPRINTABLE.search(path):
        return "holds a control character; rename the file"
    if "\\" in path:
        return "holds a backslash; separate folders with /"
    if _ABSOLUTE.match(path):
        return "is absolute and points outside the workspace; give it from the workspace's top folder"
    if len(path.encode()) > PATH_BYTES:
        return f"is longer than {PATH_BYTES} bytes; shorten it"
    names = _IGNORED_BY_MACOS.sub("", path).split("/")
    if ".." in names:
        return "holds '..', which can point outside the workspace; give it from the workspace's top folder"
    if "" in names or "." in names:
        return "has an empty or '.' part; write it like skills/triage/SKILL.md"
    if any(_GIT_FOLDER.fullmatch(name) for name in names):
        return "uses the name .git, which git keeps for itself; rename it"
    if len(names) > limits.PATH_DEPTH:
        return f"is more than {limits.PATH_DEPTH} levels deep; move the file up"
    if any(len(name.encode()) > NAME_BYTES for name in path.split("/")):
        return f"has a name longer than {NAME_BYTES} bytes; shorten it"
    return None


def check_size(path: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise TooLarge(
            f"{quoted(path)} is larger than {limits.size(limits.FILE_BYTES)}, the limit for one file. "
            "Leave it out or split it."
        )


def check_totals(count: int, size: int) -> None:
    if count > limits.WORKSPACE_FILES:
        raise TooLarge(
            f"There are more than {limits.WORKSPACE_FILES:,} files, the limit for a workspace. "
            "Leave out what the agent does not need."
        )
    if size > limits.WORKSPACE_BYTES:
        raise TooLarge(
            f"The files add up to more than {limits.size(limits.WORKSPACE_BYTES)}, the limit for a "
            "workspace. Leave out what the agent does not need."
        )


def check_files(files: Files) -> None:
    for path, file in files.items():
        check_size(check_path(path), len(file.data))
    check_totals(len(files), sum(len(file.data) for file in files.values()))
    if found := clashes(files):
        raise Invalid(f"{quoted(found[0])} is both a file and a folder. Rename one of them.")


def folders_of(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first, without the top folder."""
    while path := path.rpartition("/")[0]:
        yield path


def clashes(paths: Collection[str]) -> list[str]:
    """The paths that are also the folder of another path."""
    return sorted({folder for path in paths for folder in folders_of(path)}.intersection(paths))


def changed_paths(old: Files, new: Files) -> list[str]:
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


def digest_of(files: Files) -> str:
    digest = hashlib.sha256()
    for path, file in sorted(files.items()):
        digest.update(f"{path}\0{file.executable}\0{len(file.data)}\0".encode())
        digest.update(file.data)
    return digest.hexdigest()


def write_folder(files: Files, folder: str | os.PathLike[str]) -> None:
    """Writes the files into a folder, made if missing. Never writes through a link that is there."""
    check_files(files)
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    for name in sorted({name for path in files for name in folders_of(path)}):
        if (root / name).is_symlink():
            raise Invalid(f"{quoted(name)} in {root} is a link. Remove it, or write to an empty folder.")
        (root / name).mkdir(exist_ok=True)
    for path, file in files.items():
        target = root / path
        target.unlink(missing_ok=True)
        with target.open("xb") as stream:
            stream.write(file.data)
            os.fchmod(stream.fileno(), 0o755 if file.executable else 0o644)
