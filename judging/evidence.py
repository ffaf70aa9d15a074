"""What the gate asks for, what it is told, and what that adds up to for each golden."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    """How one replay went. A fault is no outcome: its ask is left out of the observations."""

    PASS = "pass"
    FAIL = "fail"
    UNCERTAIN = "uncertain"  # The effects are right, but the answer changed and nothing can judge it.


class Purpose(StrEnum):
    CALIBRATE = "calibrate"  # One replay of the old commit.
    SCREEN = "screen"  # One replay of the new commit.
    PAIR = "pair"  # One fresh replay of each.


@dataclass(frozen=True)
class Ask:
    """A replay or a pair to run. The stake travels with it because it must be fixed before it is seen."""

    golden: int
    purpose: Purpose
    stake: float = 0.0

    @property
    def cost(self) -> int:
        """Replays charged to the edit's budget. Calibration serves later edits too, so it is apart."""
        return {Purpose.CALIBRATE: 0, Purpose.SCREEN: 1, Purpose.PAIR: 2}[self.purpose]


@dataclass(frozen=True)
class Observation:
    ask: Ask
    old: Outcome | None
    new: Outcome | None


@dataclass(frozen=True)
class Wave:
    """Asks that can all run at once. The same ask appears once for each time it is to be run."""

    asks: tuple[Ask, ...]


History = Mapping[int, Sequence[Outcome]]
Waves = Sequence[Sequence[Observation]]


class Tally(NamedTuple):
    hits: int
    misses: int


class Comparison(NamedTuple):
    """One yes-or-no question about one golden, tallied on both commits."""

    old: Tally
    new: Tally

    @property
    def worse(self) -> bool:
        """Whether the new commit missed a larger share of its replays than the old one."""
        return self.new.misses * self.old.hits > self.old.misses * self.new.hits


@dataclass(frozen=True)
class Record:
    """Every trusted outcome of one golden, on the old commit and on the new."""

    old: Sequence[Outcome]
    new: Sequence[Outcome]

    @property
    def soundness(self) -> Comparison:
        """Did a replay avoid failing? An uncertain one did, so it is no sign of a regression."""
        return Comparison(_sound(self.old), _sound(self.new))

    @property
    def clarity(self) -> Comparison:
        """Did a replay that avoided failing also pass?"""
        return Comparison(_clear(self.old), _clear(self.new))

    @property
    def passing(self) -> Comparison:
        """Did a replay pass?"""
        return Comparison(_passed(self.old), _passed(self.new))

    @property
    def unproven(self) -> bool:
        """Whether the edit has yet to show, even once, what the old commit shows four times in five."""
        return any(
            seen.old.hits >= max(1, 4 * seen.old.misses) and not seen.new.hits
            for seen in (self.passing, self.soundness)
        )


def _sound(outcomes: Sequence[Outcome]) -> Tally:
    failed = outcomes.count(Outcome.FAIL)
    return Tally(len(outcomes) - failed, failed)


def _clear(outcomes: Sequence[Outcome]) -> Tally:
    return Tally(outcomes.count(Outcome.PASS), outcomes.count(Outcome.UNCERTAIN))


def _passed(outcomes: Sequence[Outcome]) -> Tally:
    passed = outcomes.count(Outcome.PASS)
    return Tally(passed, len(outcomes) - passed)


def records_of(history: History, waves: Waves) -> dict[int, Record]:
    """Each golden's history joined with this edit's replays."""
    old = {golden: list(history[golden]) for golden in sorted(history)}
    new: dict[int, list[Outcome]] = {golden: [] for golden in history}
    for wave in waves:
        for seen in wave:
            if seen.old is not None:
                old[seen.ask.golden].append(seen.old)
            if seen.new is not None:
                new[seen.ask.golden].append(seen.new)
    return {golden: Record(old[golden], new[golden]) for golden in old}


def pairs_in(waves: Waves) -> list[Observation]:
    return [seen for wave in waves for seen in wave if seen.ask.purpose == Purpose.PAIR]


def replays_spent(waves: Waves) -> int:
    return sum(seen.ask.cost for wave in waves for seen in wave)
