"""Faults of the machine, told from Pawl's own bugs and put in words that an admin can act on."""

import errno
import os

from django.db import InterfaceError, OperationalError

NO_SPACE = "No space is left on Pawl's disk. Nothing that was stored is lost: free some space, then try again."
NO_DATABASE = "Pawl's database does not answer. Try again in a moment."

# By their words, because git and the databases pass on no number.
_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full", "Out of diskspace")


def cause_of(error: BaseException | None) -> str:
    """Blank unless the disk is full or the database is away."""
    if any(words in str(error) for words in _FULL):
        return NO_SPACE
    return NO_DATABASE if isinstance(error, OperationalError | InterfaceError) else ""
