"""The processes that one of the tests' own has started, as /proc tells of them."""

from contextlib import suppress
from pathlib import Path

from tests.data import unavailable


def children_of(pid):
    if not Path("/proc/self/stat").exists():
        unavailable("finding a process's children needs /proc")
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    return [child for child in pids if _status(child)[1] == pid]


def have_ended(pids):
    return all(_status(pid)[0] in ("gone", "Z") for pid in pids)


def _status(pid):
    """A process's state and its parent's id."""
    with suppress(FileNotFoundError, ProcessLookupError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return "gone", 0
