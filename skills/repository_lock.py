"""One mover of a repository's refs at a time, across threads and processes."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skills.git_command import GitError
from workspaces.errors import Conflict


class Busy(Conflict):
    pass


class _Held(threading.local):
    """Kept by path, so that two Repository objects for one repository share a thread's lock."""

    def __init__(self) -> None:
        self.descriptors: dict[Path, int] = {}


_held = _Held()


@contextmanager
def holding(repository: Path, seconds: float) -> Iterator[None]:
    """The system releases the lock once its holder has died, and any child that was given its `descriptor`."""
    if repository in _held.descriptors:
        yield
        return
    if not repository.is_dir():
        raise GitError(f"There is no repository at {repository}")
    mutex = os.open(repository / "pawl-mutex", os.O_RDWR | os.O_CREAT, 0o644)
    try:
        _take(mutex, time.monotonic() + seconds)
        # Only a holder of our lock lets git take one of its own, so any that remain are from a crash.
        for stale in (*repository.glob("*.lock"), *repository.glob("refs/**/*.lock")):
            stale.unlink(missing_ok=True)
        _held.descriptors[repository] = mutex
        yield
    finally:
        _held.descriptors.pop(repository, None)
        fcntl.flock(mutex, fcntl.LOCK_UN)  # Closing would not do while another thread is forking.
        os.close(mutex)


def descriptor(repository: Path) -> int:
    if repository not in _held.descriptors:
        raise RuntimeError("Moving a ref needs the repository's lock")
    return _held.descriptors[repository]


def _take(mutex: int, deadline: float) -> None:
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(mutex, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() >= deadline:
            raise Busy("Another change to this workspace is still running. Try again.")
        time.sleep(0.01)
