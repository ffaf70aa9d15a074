"""Reading a folder that is being written to, again and again, without following a link."""

import os
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pawl.watching.bookkeeping import is_bookkeeping
from pawl.watching.journal import Version, Versions, version_of
from skills.files import File, check_path, check_totals, folders_of
from skills.folders import is_virtualenv
from workspaces import limits
from workspaces.errors import Invalid, NotFound

_CLOCK_GRAIN_NS = 2 * 10**9
"""Two writes this close together can leave a file with the same times."""


@dataclass
class Scan:
    versions: Versions = field(default_factory=dict)
    late: Versions = field(default_factory=dict)
    """The files that restores took out, by where they now are."""
    odd: dict[str, str] = field(default_factory=dict)
    """What no edit can carry, and why."""
    virtualenvs: set[str] = field(default_factory=set)
    files: dict[Version, File] = field(default_factory=dict, compare=False)


class Scanner:
    def __init__(self, root: Path, ignored: Sequence[str] = ()) -> None:
        self.root, self.ignored = root, ignored
        self._known: dict[str, tuple[tuple[int, ...], Version, File]] = {}

    def covers(self, path: str, scan: Scan) -> bool:
        """Whether the path is the watcher's to compare and to restore."""
        hidden = any(place in scan.odd or place in scan.virtualenvs for place in (path, *folders_of(path)))
        return not hidden and not is_bookkeeping(path, self.ignored)

    def scan(self, shelved: Iterable[str] = ()) -> Scan:
        if not self.root.is_dir():
            raise NotFound(f"There is no folder {self.root}.")
        scan, size, folders = Scan(), 0, [""]
        while folders:
            for path, status in self._entries(folders.pop()):
                if problem := _problem(path, status):
                    scan.odd[path] = problem
                elif not stat.S_ISDIR(status.st_mode):
                    size += status.st_size
                    check_totals(len(scan.versions) + 1, size)
                    self._add(scan, scan.versions, path, status)
                elif is_virtualenv(self.root / path):
                    scan.virtualenvs.add(path)
                else:
                    folders.append(f"{path}/")
        for place in shelved:
            with suppress(FileNotFoundError):
                if stat.S_ISREG((status := os.lstat(place)).st_mode) and status.st_size <= limits.FILE_BYTES:
                    self._add(scan, scan.late, place, status)
        self._known = {path: known for path, known in self._known.items() if known[1] in scan.files}
        return scan

    def _entries(self, folder: str) -> list[tuple[str, os.stat_result]]:
        found = []
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.root / folder) as entries:
            for entry in entries:
                if not is_bookkeeping(folder + entry.name, self.ignored):
                    with suppress(FileNotFoundError):
                        found.append((folder + entry.name, entry.stat(follow_symlinks=False)))
        return found

    def _add(self, scan: Scan, versions: Versions, path: str, status: os.stat_result) -> None:
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        known = self._known.get(path)
        if known is None or known[0] != stamp:
            trusted = time.time_ns() - status.st_ctime_ns > _CLOCK_GRAIN_NS
            try:
                descriptor = os.open(self.root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            except FileNotFoundError:
                return
            with os.fdopen(descriptor, "rb") as stream:
                # A folder on the way may have been swapped for a link since it was listed.
                if not os.path.samestat(os.fstat(descriptor), status):
                    raise Changing(path)
                file = File(stream.read(limits.FILE_BYTES + 1), bool(status.st_mode & stat.S_IXUSR))
            known = self._known[path] = (stamp if trusted else (), version_of(file), file)
        _, versions[path], scan.files[known[1]] = known


class Changing(Exception):
    """A file was replaced between being listed and being read."""


def _problem(path: str, status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode):
        return "is a link"
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return "is a device, pipe or socket"
    if stat.S_ISREG(status.st_mode) and status.st_size > limits.FILE_BYTES:
        return f"is larger than {limits.size(limits.FILE_BYTES)}"
    try:
        check_path(path)
    except Invalid:
        return "has a name that a workspace cannot hold"
    return None
