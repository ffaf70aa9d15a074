"""Whether a cheap judge may settle pairs, going by how often its audited passes were overturned."""

from collections.abc import Sequence
from enum import StrEnum
from math import log

# The shares of overturned passes to tell apart. The first is not 0, since adjudicators err too.
SOUND = 0.02
UNSOUND = 0.12
ODDS = 20  # How much better one share must explain the audits before a standing changes.

_BAR = log(ODDS)
_UPHELD = log((1 - SOUND) / (1 - UNSOUND))
_OVERTURNED = log(SOUND / UNSOUND)


class Standing(StrEnum):
    NEW = "new"  # Every pass is audited.
    TRUSTED = "trusted"  # Settles passes, of which a share is audited.
    DISTRUSTED = "distrusted"  # Settles nothing. A share of pairs is still put to it, as its way back.


def standing(audits: Sequence[bool]) -> Standing:
    """A judge's standing after these audits, oldest first; True is a pass that was overturned.

    Credit is capped both ways, so that no long record can hide a judge that has changed.
    """
    credit, current = 0.0, Standing.NEW
    for overturned in audits:
        credit += _OVERTURNED if overturned else _UPHELD
        if abs(credit) >= _BAR:
            current, credit = (Standing.TRUSTED, _BAR) if credit > 0 else (Standing.DISTRUSTED, -_BAR)
    return current
