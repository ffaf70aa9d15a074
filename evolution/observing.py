"""Finding training tasks that a candidate really fails. An edit written for a chance failure fixes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from evolution.scores import Ask
from evolution.strategies.contract import View
from evolution.world import Tab

_UNSEEN = 0.5
_SWEPT = 60
"""If this many of the likeliest tasks hold a failure or two, the search for more ends."""


@dataclass(frozen=True)
class Observation:
    failures: Sequence[Ask]
    successes: Sequence[Ask]

    def shown(self, view: View, batch: int) -> list[Ask]:
        failures = [] if view == "success_only" else self.failures
        return [*failures, *self.successes[: {"normal": (batch + 1) // 2, "fail_only": 0}.get(view, batch)]]


def observe(tab: Tab, candidate: str, tasks: Sequence[str], batch: int, *, repeats: int, reserve: int) -> Observation:
    """Try tasks in the given order until `batch` have each failed `repeats` times, or only `reserve` is left."""
    firm: list[str] = []
    flaky: list[str] = []
    start = 0
    while start < len(tasks) and len(firm) < batch and not (start >= _SWEPT and (firm or flaky)):
        # No more than could be needed at first, and more at a time as failures prove scarce.
        wave = tasks[start : start + batch - len(firm) + start // 4]
        start += len(wave)
        for repeat in range(repeats):
            record = tab.record(candidate)
            wanted = [Ask(candidate, task, repeat) for task in wave if not repeat or max(record.get(task, [1.0])) < 1]
            tab.look([ask for ask in wanted if not tab.has(ask)][: max(0, tab.left - reserve)])
        record = tab.record(candidate)
        for task in wave:
            if min(scores := record.get(task, [1.0])) < 1:
                (firm if max(scores) < 1 else flaky).append(task)
    record = tab.record(candidate)
    failures = sorted(firm, key=lambda task: (min(len(record[task]), repeats) < repeats, fmean(record[task])))
    passed = [task for task in reversed(tasks) if min(record.get(task, [0.0])) >= 1]
    return Observation(
        [_extreme(tab, candidate, task) for task in (failures or flaky)[:batch]],
        [_extreme(tab, candidate, task) for task in passed[:batch]],
    )


def likeliest(tasks: Sequence[str], hints: Mapping[str, float], shown: Mapping[str, int], random: Random) -> list[str]:
    """The tasks, with those most likely to fail first. One that has been shown in vain waits its turn."""

    def chance(task: str) -> float:
        return (1.05 - hints.get(task, _UNSEEN)) / (1 + shown.get(task, 0)) * random.uniform(0.5, 1)

    return sorted(tasks, key=chance, reverse=True)


def _extreme(tab: Tab, candidate: str, task: str) -> Ask:
    """Its worst try."""
    scores = tab.look([Ask(candidate, task, repeat) for repeat in range(tab.tries(candidate, task))])
    return min(scores, key=scores.__getitem__)
