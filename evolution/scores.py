"""Asking for scores, and saying how sure their means are."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from metrics import intervals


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
    """Wilson's interval over tasks, which errs wide for scores between 0 and 1."""
    mean = fmean(scores)
    low, high = intervals.wilson(mean, len(scores))
    return Estimate(mean, min(mean, max(0.0, low)), max(mean, min(1.0, high)), len(scores))


def gain(differences: Sequence[float]) -> Estimate:
    mean, (low, high) = fmean(differences), intervals.paired(differences)
    return Estimate(mean, min(mean, max(-1.0, low)), max(mean, min(1.0, high)), len(differences))
