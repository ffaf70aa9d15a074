"""Reading a workspace from a folder on disk."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from skills.files import File, check_path, check_size, check_totals
from skills.intake import VIRTUALENV_MARKS, Loaded, is_clutter, points_outside, without_links
from workspaces import limits
from workspaces.errors import Invalid, NotFound
from workspaces.text import quoted


def read_folder(path: str | os.PathLike[str]) -> Loaded:
    """The folder's files. Paths and sizes are all checked before any content is read."""
    root = Path(os.path.realpath(path))
    try:
        if not root.exists():
            raise NotFound(f"There is no folder {path}. Check the path.")
        if not root.is_dir():
            raise Invalid(f"{path} is not a folder. Give the folder that holds the agent's files.")
        return _read(root)
    except OSError as error:
        raise Invalid(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def is_virtualenv(folder: str | os.PathLike[str]) -> bool:
    return any(os.path.lexists(Path(folder, mark)) for mark in VIRTUALENV_MARKS)


def _read(root: Path) -> Loaded:
    names: list[str] = []
    links: dict[str, str] = {}
    folders = size = 0
    for name, status in _walk(root, ""):
        if stat.S_ISDIR(status.st_mode):
            folders += 1
        elif stat.S_ISLNK(status.st_mode):
            links[name] = _target(root, name)
        elif stat.S_ISREG(status.st_mode):
            check_size(name, status.st_size)
            size += status.st_size
            names.append(name)
        else:
            raise Invalid(f"{quoted(name)} is a device, pipe or socket, not a file. Remove it.")
        check_totals(max(folders, len(names) + len(links)), size)
    return without_links({name: _file(root, name) for name in names}, links)


def _walk(root: Path, prefix: str) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(root / prefix) as entries:
        for entry in entries:
            if is_clutter(entry.name) or (entry.is_dir(follow_symlinks=False) and is_virtualenv(entry)):
                continue
            name = check_path(prefix + entry.name)
            yield name, entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield from _walk(root, f"{name}/")


def _target(root: Path, name: str) -> str:
    link = root / name
    end = Path(os.path.realpath(link))
    if not end.is_relative_to(root):
        raise points_outside(name, str(link.readlink()))
    return os.path.relpath(end, link.parent)


def _file(root: Path, name: str) -> File:
    # A running agent may swap the file for a link or a pipe after it was listed.
    with os.fdopen(os.open(root / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as stream:
        status = os.fstat(stream.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise Invalid(f"{quoted(name)} changed while it was being read. Try again.")
        data = stream.read(limits.FILE_BYTES + 1)
    check_size(name, len(data))
    return File(data, executable=bool(status.st_mode & stat.S_IXUSR))
