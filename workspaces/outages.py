"""Faults of the machine, told from Pawl's own bugs and put in words that an admin can act on."""

import errno
import os

from django.db import InterfaceError, OperationalError

NO_SPACE = "No space is left on Pawl's disk. Nothing that was stored is lost: free some space, then try again."
NO_DATABASE = "Pawl's database does not answer. Try again in a moment."

# By their words, because git and the databases pass on no number.
_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full", "Out of diskspace")
_BAD_STATEMENT = ("SQLITE_ERROR", "54")  # These are operational errors too, but no waiting mends them.


def cause_of(error: BaseException | None) -> str:
    """Blank unless the disk is full or the database is away."""
    original = error and error.__cause__
    code = getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None) or ""
    if code == "SQLITE_IOERR_SHMSIZE" or any(words in str(error) for words in _FULL):
        return NO_SPACE
    is_away = isinstance(error, OperationalError | InterfaceError) and not code.startswith(_BAD_STATEMENT)
    return NO_DATABASE if is_away else ""
