"""What a run's scores come to: before and after, and the tasks that got worse."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from evolution import scores
from evolution.scores import Ask, Look, Record
from evolution.splitting import Seat

HARD = 0.8
"""Screening keeps the tasks whose mean score is no more than this."""


def read_locked(look: Look, start: str, best: str, tasks: Sequence[str]) -> dict[str, Any] | None:
    """None if no pair could be scored."""
    seen = look([Ask(side, task) for task in tasks for side in dict.fromkeys((start, best))])
    paired = [task for task in tasks if Ask(start, task) in seen and Ask(best, task) in seen]
    if not paired:
        return None
    before, after = ([seen[Ask(side, task)] for task in paired] for side in (start, best))
    gain = scores.gain([new - old for old, new in zip(before, after, strict=True)])
    return {
        "before": fmean(before),
        "after": fmean(after),
        "interval": [0.0, 0.0] if start == best else [gain.low, gain.high],
        "tasks": len(paired),
    }


def regressions(old: Record, new: Record) -> list[dict[str, Any]]:
    """Every task that scored lower, the steepest fall first, whatever became of the mean."""
    before, after = scores.means(old), scores.means(new)
    fallen = sorted((after[task] - before[task], task) for task in after if after[task] < before.get(task, 0))
    return [
        {"task": task, "before": before[task], "after": after[task], "tries": [len(old[task]), len(new[task])]}
        for _, task in fallen
    ]


def evaluate(look: Look, candidate: str, seats: Mapping[str, Seat], tries: int) -> dict[str, Any]:
    """Duplicates are each scored, and count as one task."""
    record = scores.record_of(look([Ask(candidate, task, n) for n in range(tries) for task in seats]))
    each = scores.means(record, seats)
    alike = defaultdict(list)
    for task in each:
        alike[seats[task]].append(task)
    means = {seat: fmean(each[task] for task in tasks) for seat, tasks in alike.items()}
    level = scores.level(list(means.values())) if means else None
    return {
        "score": level.mean if level else None,
        "interval": [level.low, level.high] if level else None,
        "tasks": len(means),
        "unscored": len(set(seats.values())) - len(means),
        "splits": {
            split: fmean(mean for seat, mean in means.items() if seat.split == split)
            for split in sorted({seat.split for seat in means})
        },
        "hard": [alike[seat][0] for seat, mean in means.items() if mean <= HARD + 1e-9],
    }
