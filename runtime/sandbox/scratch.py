"""Lends a scratch folder to a command's user, and takes it back in a state that can be deleted."""

import os
import pwd
import random
import socket
import stat
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from .contract import SandboxError, own_faults

# Unused by systemd, and below 65536 so that they exist in a container with remapped users.
USER_IDS = range(60578, 61184)

# shutil.rmtree recurses, and the kernel refuses long paths.
DEEPEST = 200
LONGEST = 3000


@contextmanager
def borrowed_user() -> Iterator[int | None]:
    """When Pawl is root, a user id that no other running command has. Otherwise None."""
    if os.geteuid() != 0:
        yield None
        return
    with own_faults("could not reserve a user"):
        claim = socket.socket(socket.AF_UNIX)
    with claim:
        yield _claim_user(claim)


def _claim_user(claim: socket.socket) -> int:
    # In random order, so that workers in different containers seldom pick the same one.
    first = random.SystemRandom().randrange(len(USER_IDS))
    for user in chain(USER_IDS[first:], USER_IDS[:first]):
        with suppress(KeyError):
            pwd.getpwuid(user)
            continue
        with suppress(OSError):
            # An abstract socket's name is a lock among all workers that is freed when its holder dies.
            claim.bind(f"\0pawl-sandbox-user-{user}")
            return user
    raise SandboxError(f"The sandbox has no free user: {len(USER_IDS)} commands are running.")


@contextmanager
def lent(root: Path, user: int | None) -> Iterator[None]:
    with own_faults(f"could not prepare {root}"):
        root = root.resolve(strict=True)
        owner = root.stat()
    try:
        with own_faults(f"could not prepare {root}"):
            for name in (".home", ".tmp"):
                with suppress(FileExistsError):
                    (root / name).mkdir(0o700)
            if user is not None:
                _hand_over(root, user)
        yield
    finally:
        with own_faults(f"could not take back {root}"):
            _take_back(root, user, owner)


def _hand_over(root: Path, user: int) -> None:
    names: dict[int, int] = defaultdict(int)
    for path, status in _walk(root):
        names[status.st_ino] += 1
        # A file that also has a name outside, as after a local git clone, is not ours to give away.
        if stat.S_ISDIR(status.st_mode) or names[status.st_ino] == status.st_nlink:
            os.lchown(path, user, user)


def _take_back(root: Path, user: int | None, owner: os.stat_result) -> None:
    for path, status in _walk(root):
        if status.st_uid == user:
            os.lchown(path, owner.st_uid, owner.st_gid)
    root.chmod(stat.S_IMODE(owner.st_mode))


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry, following no link. Locked folders are unlocked, and bottomless ones moved to the top."""
    pending = [(str(root), 0)]
    while pending:
        path, depth = pending.pop()
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                Path(path).chmod(stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
            if depth > DEEPEST or len(os.fsencode(path)) > LONGEST:
                path, depth = str(Path(path).rename(root / f".too-deep-{uuid.uuid4().hex}")), 1
            with os.scandir(path) as entries:
                pending.extend((entry.path, depth + 1) for entry in entries)
        yield path, status
