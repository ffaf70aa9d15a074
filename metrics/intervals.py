"""The 95% intervals that Pawl reports, for metrics, runs and main's pass rate alike."""

import math
from collections.abc import Sequence
from statistics import fmean, pvariance

_Z = 1.96


def wilson(share: float, count: float) -> tuple[float, float]:
    """For a share of so many trials."""
    share = min(max(share, 0.0), 1.0)
    centre = share + _Z**2 / (2 * count)
    spread = _Z * math.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2)
    scale = 1 + _Z**2 / count
    return (centre - spread) / scale, (centre + spread) / scale


def paired(differences: Sequence[float]) -> tuple[float, float]:
    """For the mean of paired differences (Bonett and Price, 2012).

    One imagined win and one imagined loss keep it honest when pairs are few or all agree.
    """
    padded = [*differences, 1.0, -1.0]
    centre, half = fmean(padded), _Z * math.sqrt(pvariance(padded) / len(padded))
    return centre - half, centre + half
