"""How well answers agree with what is known or believed of the outputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metrics.columns import Column, pack
from metrics.intervals import wilson

_LEVELS = 15  # Chances are rounded to fifteenths, which four bit sets hold.


class Truth:
    """Each output's chance of being a failure, or NaN where nothing is known."""

    def __init__(self, failing: NDArray[np.float64]) -> None:
        known = ~np.isnan(failing)
        levels = np.rint(np.where(known, failing, 0) * _LEVELS).astype(int)
        planes: dict[int, int] = {}  # Hard labels make all four the same, and so one.
        for bit in (1, 2, 4, 8):
            plane = pack(levels & bit)
            planes[plane] = planes.get(plane, 0) + bit
        self._planes = tuple((plane, weight / _LEVELS) for plane, weight in planes.items())
        self.known = pack(known)
        self.failures = float(levels.sum()) / _LEVELS
        self.passes = int(known.sum()) - self.failures

    def recalls(self, column: Column) -> tuple[float, float]:
        """The shares of failures that were caught and of passes that were passed. An abstention is half right."""
        fired, clean = column
        leaning = 0.0  # Of the failures: those fired on, less those found clean.
        for plane, weight in self._planes:
            leaning += weight * ((fired & plane).bit_count() - (clean & plane).bit_count())
        overall = (fired & self.known).bit_count() - (clean & self.known).bit_count()
        return 0.5 + leaning / (2 * self.failures or 1), 0.5 - (overall - leaning) / (2 * self.passes or 1)

    def balanced(self, column: Column) -> float:
        caught, passed = self.recalls(column)
        return (caught + passed) / 2

    def accuracy(self, column: Column) -> float:
        caught, passed = self.recalls(column)
        return (caught * self.failures + passed * self.passes) / (self.failures + self.passes or 1)


@dataclass(frozen=True)
class Audit:
    """Balanced accuracy with its 95% interval."""

    agreement: float
    low: float
    high: float
    labels: int

    def __str__(self) -> str:
        return f"{self.agreement:.0%} (95% interval {self.low:.0%} to {self.high:.0%}) on {self.labels:,} labels"


def audit(failing: Sequence[float], column: Column) -> Audit | None:
    """None unless both classes are labelled. The interval joins the two recalls' Wilson intervals (MOVER)."""
    truth = Truth(np.array(failing, dtype=float))
    if min(truth.failures, truth.passes) < 1:
        return None
    recalls = truth.recalls(column)
    bounds = [wilson(recall, count) for recall, count in zip(recalls, (truth.failures, truth.passes), strict=True)]
    below, above = (math.dist(recalls, ends) / 2 for ends in zip(*bounds, strict=True))
    middle = sum(recalls) / 2
    return Audit(middle, middle - below, middle + above, len(failing))
