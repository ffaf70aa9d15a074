"""Racing a candidate against the current one on training tasks, to see whether the search should go on from it.

It is tried first on the failures that it was written for, then on other tasks. Only a task on which the two differ is
tried again. A race steers the search and proves nothing: that is for the trial on the dev split.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel, ConfigDict

from evolution.scores import Ask, Look, Record
from workspaces.text import plural

_MOST_TRIES = 4
_SUSPECT = 1.2
_SETTLED = 2.6
"""In standard errors: a difference on one task that is worth another try, and one that counts."""
_LOSING = 1.5
_USUAL_VARIANCE = 0.15
_LEAST_VARIANCE = 0.001


class Race(BaseModel):
    model_config = ConfigDict(frozen=True)

    candidate: str
    current: str
    aimed: tuple[str, ...]
    others: tuple[str, ...]
    tried: dict[str, int]
    """How often the current one has been tried on each already."""
    hints: dict[str, float]
    """Where it has not: how its forebears did, which serves until the candidate differs from it."""
    variance: float
    tidying: bool
    allowance: int


class Finish(BaseModel):
    model_config = ConfigDict(frozen=True)

    kept: bool
    reason: str
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    promise: float = 0.0
    """A rough guess at its gain in score."""


class Noise(BaseModel):
    """How much the agent's score varies between tries of one task."""

    model_config = ConfigDict(frozen=True)

    squares: float = 0.0
    freedom: float = 0.0

    @property
    def variance(self) -> float:
        return max(_LEAST_VARIANCE, (self.squares + 4 * _USUAL_VARIANCE) / (self.freedom + 4))

    def including(self, record: Record) -> "Noise":
        squares = sum(sum(s * s for s in scores) - sum(scores) ** 2 / len(scores) for scores in record.values())
        freedom = sum(len(scores) - 1 for scores in record.values())
        return Noise(squares=self.squares + squares, freedom=self.freedom + freedom)


def run(race: Race, look: Look) -> Finish:
    track = _Track(race, look)
    fixed, broken = track.settle(race.aimed)
    if race.aimed and not (fixed or race.tidying):
        return Finish(kept=False, reason=f"It aimed at {plural(len(race.aimed), 'failure')}, and fixed none.")
    also_fixed, also_broken = track.settle(race.others)
    fixed, broken = fixed | also_fixed, broken | also_broken
    net = sum(fixed.values()) + sum(broken.values())
    errors = [track.difference(task)[1] for task in race.others]
    is_losing = sum(errors) < -_LOSING * math.sqrt(len(errors))
    tried = plural(len(race.aimed) + len(race.others), "training task")
    reason = f"It fixed {len(fixed)} and broke {len(broken)} of {tried}"
    return Finish(
        kept=not is_losing and (net > 0 or (race.tidying and not broken)),
        reason=f"{reason}, and did worse overall." if is_losing else f"{reason}.",
        fixed=tuple(fixed),
        broken=tuple(broken),
        # Failures are picked, not drawn, so each stands for less of the whole than another task does.
        promise=round(net / max(1, 2 * len(race.aimed) + len(race.others)), 6),
    )


class _Track:
    def __init__(self, race: Race, look: Look) -> None:
        self._race, self._look, self._left = race, look, race.allowance
        self._tries: dict[tuple[str, str], int] = {}
        self._scores: dict[tuple[str, str], list[float]] = {}

    def settle(self, tasks: Sequence[str]) -> tuple[dict[str, float], dict[str, float]]:
        """The tasks that it fixed and those that it broke, each with the difference."""
        race = self._race
        self._run({(race.current, task): race.tried.get(task, 0) for task in tasks}, paid=True)
        unknown = [task for task in tasks if not race.tried.get(task) and task not in race.hints]
        self._run(
            {(side, task): 1 for task in tasks for side in self._sides if side == race.candidate or task in unknown}
        )
        for tries in range(2, _MOST_TRIES + 1):
            open_ = [task for task in tasks if self._is_open(task)]
            self._run({(side, task): min(tries, self._count(side, task) + 1) for task in open_ for side in self._sides})
        changed = {task: self.difference(task) for task in tasks if (race.current, task) in self._scores}
        return (
            {task: size for task, (size, errors) in changed.items() if errors >= _SETTLED},
            {task: size for task, (size, errors) in changed.items() if errors <= -_SETTLED},
        )

    def difference(self, task: str) -> tuple[float, float]:
        """In score, and in standard errors."""
        race = self._race
        new = self._scores.get((race.candidate, task))
        old = self._scores.get((race.current, task)) or ([race.hints[task]] if task in race.hints else None)
        if not (new and old):
            return 0.0, 0.0
        size = fmean(new) - fmean(old)
        return size, size / math.sqrt(race.variance * (1 / len(new) + 1 / len(old)))

    @property
    def _sides(self) -> tuple[str, str]:
        return self._race.candidate, self._race.current

    def _count(self, side: str, task: str) -> int:
        return self._tries.get((side, task), 0)

    def _is_open(self, task: str) -> bool:
        errors = abs(self.difference(task)[1])
        return errors >= _SUSPECT and (errors < _SETTLED or (self._race.current, task) not in self._scores)

    def _run(self, wanted: Mapping[tuple[str, str], int], *, paid: bool = False) -> None:
        asks = [Ask(*pair, repeat) for pair, tries in wanted.items() for repeat in range(self._count(*pair), tries)]
        if not paid:
            asks = asks[: self._left]
            self._left -= len(asks)
        found = self._look(asks)
        for ask in asks:
            self._tries[ask.candidate, ask.task] = ask.repeat + 1
            if ask in found:
                self._scores.setdefault((ask.candidate, ask.task), []).append(found[ask])
