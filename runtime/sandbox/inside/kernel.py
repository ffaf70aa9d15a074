"""The Linux calls that the os module lacks."""

from __future__ import annotations

import ctypes
import os

SIGINT, SIGKILL, SIGPIPE, SIGXFSZ = 2, 9, 13, 25
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
PIDFD_OPEN = 434

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Call the C library, raising OSError as the os module does."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*words)
    if result == -1:
        number = ctypes.get_errno()
        name = f"{function} {arguments[0]}" if function == "syscall" else function
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def restore_signal(number: int) -> None:
    _libc.signal(number, None)


def read(path: str) -> bytes:
    """A file of /proc, or nothing if its process has gone or keeps it private."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
