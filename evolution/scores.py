"""Asking for scores, and saying how sure their means are."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, pvariance
from typing import NamedTuple

_Z = 1.96


class Ask(NamedTuple):
    candidate: str
    """The digest of its files."""
    task: str
    repeat: int = 0


Look = Callable[[Sequence[Ask]], Mapping[Ask, float]]
"""Scores one wave. Asking again costs nothing and gives the same. An ask that met only faults is left out."""

Record = Mapping[str, Sequence[float]]
"""One candidate's scores, by task."""


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    tasks: int


def record_of(scores: Mapping[Ask, float | None]) -> Record:
    record: dict[str, list[float]] = {}
    for ask, score in sorted(scores.items()):
        if score is not None:
            record.setdefault(ask.task, []).append(score)
    return record


def means(record: Record, tasks: Iterable[str] | None = None) -> dict[str, float]:
    return {task: fmean(record[task]) for task in (record if tasks is None else tasks) if record.get(task)}


def level(scores: Sequence[float]) -> Estimate:
    """Wilson's 95% interval over tasks, which errs wide for scores between 0 and 1."""
    count, mean = len(scores), fmean(scores)
    centre = (mean + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * math.sqrt(mean * (1 - mean) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return Estimate(mean, min(mean, max(0.0, centre - half)), max(mean, min(1.0, centre + half)), count)


def gain(differences: Sequence[float]) -> Estimate:
    """A 95% interval for paired differences (Bonett and Price, 2012).

    One imagined win and one imagined loss keep it honest when tasks are few or all agree.
    """
    mean, padded = fmean(differences), [*differences, 1.0, -1.0]
    centre, half = fmean(padded), _Z * math.sqrt(pvariance(padded) / len(padded))
    return Estimate(mean, min(mean, max(-1.0, centre - half)), max(mean, min(1.0, centre + half)), len(differences))
