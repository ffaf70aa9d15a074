"""A way through folders that only root may enter, such as /root, to the granted paths below them.

In a private mount namespace each closed folder is covered by an open one that holds only those paths.
Nothing changes for any other process.
"""

from __future__ import annotations

import os

from .kernel import call
from .plan import Plan

CLONE_NEWNS = 0x20000
MS_BIND, MS_REC, MS_PRIVATE = 1 << 12, 1 << 14, 1 << 18


def open_passages(plan: Plan) -> None:
    try:
        call("unshare", CLONE_NEWNS)
        call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
    except OSError:
        return  # Root in a container may not mount. The folders stay closed.
    below = tuple(folder + "/" for folder in plan.closed_folders)
    sources = {path: os.open(path, os.O_PATH) for path, _ in plan.landlock_rules if path.startswith(below)}
    for folder in plan.closed_folders:
        call("mount", b"tmpfs", os.fsencode(folder), b"tmpfs", 0, b"mode=755")
    for path, source in sources.items():
        origin = f"/proc/self/fd/{source}"
        os.makedirs(path if os.path.isdir(origin) else os.path.dirname(path), exist_ok=True)
        if not os.path.exists(path):
            os.mknod(path)
        call("mount", origin.encode(), os.fsencode(path), None, MS_BIND | MS_REC, None)
        os.close(source)
    for path, target in plan.links:
        if path.startswith(below) and not os.path.lexists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(target, path)
