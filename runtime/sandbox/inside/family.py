"""The command's processes: finding them, weighing them, and ending them all.

The supervisor adopts orphans, so every process of the command descends from it, however it detached.
"""

from __future__ import annotations

import os

from .kernel import SIGKILL, read

KERNEL_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")


def threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def _parents() -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for name in os.listdir("/proc"):
        # A process chooses its own name, brackets and all, so fields are counted from the last one.
        if name.isdigit() and (fields := read(f"/proc/{name}/stat").rpartition(b")")[2].split()):
            found.setdefault(int(fields[1]), []).append(int(name))
    return found


def _children(pid: int) -> list[int]:
    return [int(child) for tid in threads(pid) for child in read(f"/proc/{pid}/task/{tid}/children").split()]


def descendants() -> list[int]:
    table = None if KERNEL_LISTS_CHILDREN else _parents()
    found = [os.getpid()]
    for pid in found:
        found.extend(_children(pid) if table is None else table.pop(pid, []))
    return found[1:]


def _bytes_in(report: bytes, labels: tuple[bytes, ...]) -> int:
    return 1024 * sum(int(line.split()[1]) for line in report.splitlines() if line.startswith(labels))


def use_more_memory_than(pids: list[int], limit: int) -> bool:
    """Memory in use counts, not address space: Node and Java reserve gigabytes they never touch."""
    # A live thread is asked, because a process whose first thread has exited reports nothing.
    folders = [f"/proc/{pid}/task/{tid}" for pid in pids for tid in threads(pid)[-1:]]
    rough = [_bytes_in(read(f"{at}/status"), (b"RssAnon:", b"RssShmem:", b"VmSwap:")) for at in folders]
    if sum(rough) <= limit:
        return False
    # Forked processes share pages. The figure that divides those fairly is slow, so it is asked last.
    fair = [_bytes_in(read(f"{at}/smaps_rollup"), (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:")) for at in folders]
    return sum(share or rough[index] for index, share in enumerate(fair)) > limit


def kill_all() -> None:
    """Return only when no descendant is left.

    Only children are signalled: their ids cannot be reused until they are reaped here. Each death
    hands the next generation to the supervisor.
    """
    me, my_group = os.getpid(), os.getpgrp()
    while True:
        children = _children(me) if KERNEL_LISTS_CHILDREN else _parents().get(me, [])
        for child in children:
            group = os.getpgid(child)
            os.kill(child, SIGKILL)
            if group != my_group:
                # The kernel signals a group in one step, which no amount of forking outruns.
                try:
                    os.killpg(group, SIGKILL)
                except ProcessLookupError:
                    continue
        for child in children:
            os.waitpid(child, 0)
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
