"""The statistical gate: from the replays so far, either the next wave of replays or a ruling.

It screens every golden on the new commit, then confirms suspicion in fresh pairs. `next_step` keeps no
state and draws no random numbers, so a job can store the observations, crash, and ask again.
docs/statistics.md gives the method, its guarantees and its blind spots.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from judging.evidence import (
    Ask,
    Comparison,
    History,
    Observation,
    Outcome,
    Purpose,
    Wave,
    Waves,
    pairs_in,
    records_of,
    replays_spent,
)
from judging.statistics import betting, planning
from judging.statistics.assurance import RuledOut, describe, rule_out
from judging.statistics.belief import Belief, Fears, believe
from judging.statistics.staleness import stale_goldens

__all__ = [
    "CALIBRATION",
    "HISTORY",
    "MAX_WAVES",
    "Ask",
    "Cause",
    "Decision",
    "Observation",
    "Outcome",
    "Policy",
    "Purpose",
    "RuledOut",
    "Ruling",
    "Thoroughness",
    "Wave",
    "calibration_wave",
    "describe",
    "next_step",
    "reproducible",
]

HISTORY = 20  # Outcomes on main worth keeping for each golden.
CALIBRATION = 3  # Outcomes on main that a golden needs before an edit is judged by it.
MAX_WAVES = 40  # Faulted asks spend no budget, so this is what ends an edit whose replays keep faulting.

PASS_BELOW = 0.02  # The chance of harm under which an edit merges.
CONFIRM_ABOVE = 0.5  # The chance of harm over which pairs are worth their double cost.
PAIR_AFTER = 3  # Misses with the edit after which a golden that looks worse is replayed in pairs.
CHANGED_PAIRS = 3  # Pairs, net, in which only the edit's answer was uncertain, before it is held for that.


class Decision(StrEnum):
    PASS = "PASS"
    WARN = "WARN"
    BLOCK = "BLOCK"


class Cause(StrEnum):
    CLEAR = "clear"
    REGRESSION = "regression"
    UNCERTAIN = "uncertain"  # Answers changed and nothing can judge them.
    OUT_OF_BUDGET = "out_of_budget"
    NO_GOLDENS = "no_goldens"  # None that main reproduces.


class Thoroughness(StrEnum):
    STANDARD = "standard"
    THOROUGH = "thorough"  # Also looks for one golden that has come to fail half the time.


_FEARS = {Thoroughness.STANDARD: Fears(), Thoroughness.THOROUGH: Fears(halved=0.25)}
_DECISIONS = {Cause.CLEAR: Decision.PASS, Cause.REGRESSION: Decision.BLOCK}


@dataclass(frozen=True)
class Policy:
    thoroughness: Thoroughness = Thoroughness.STANDARD
    budget: int | None = None  # Replays for one edit, calibration apart.
    alpha: float = 0.05  # The most often that a harmless edit may be blocked.

    def __post_init__(self) -> None:
        if self.thoroughness not in _FEARS:
            raise ValueError(f"Thoroughness must be standard or thorough, not {self.thoroughness!r}.")
        if self.budget is not None and self.budget < 0:
            raise ValueError(f"The budget cannot be negative, got {self.budget}.")
        if not 0 < self.alpha < 1:
            raise ValueError(f"Alpha must lie between 0 and 1, not {self.alpha}.")

    def budget_for(self, goldens: int) -> int:
        """The budget as set, or one with room to confirm a suspect however few the goldens are."""
        if self.budget is not None:
            return self.budget
        return (30 + 4 * goldens) * (3 if self.thoroughness == Thoroughness.THOROUGH else 1)


@dataclass(frozen=True)
class Ruling:
    decision: Decision
    cause: Cause
    suspects: tuple[int, ...]  # The goldens behind a BLOCK or WARN, worst first.
    counted: tuple[int, ...]  # The goldens that main reproduces.
    stale: tuple[int, ...]  # Drop their earlier history; keep this edit's replays of the old commit.
    harm_chance: float
    e_value: float
    ruled_out: RuledOut  # Claims nothing unless the decision is PASS.


def reproducible(outcomes: Sequence[Outcome]) -> bool | None:
    """Whether main ever passes a golden with these outcomes. None until it is calibrated."""
    return Outcome.PASS in outcomes if len(outcomes) >= CALIBRATION else None


def calibration_wave(history: History) -> Wave:
    """The replays of main still needed before every golden is calibrated; possibly none."""
    missing = Counter({golden: CALIBRATION - len(history[golden]) for golden in sorted(history)})
    return Wave(tuple(Ask(golden, Purpose.CALIBRATE) for golden in missing.elements()))


def next_step(history: History, waves: Waves, policy: Policy) -> Wave | Ruling:
    """The next wave to run, or the ruling.

    `history` holds every golden's outcomes on main from before this edit, and must be the same at each
    call. `waves` holds one entry for each wave asked for, even if all of it faulted. Call only between
    waves: quick replays may differ from slow ones, so part of a wave is not a fair sample.
    """
    case = _Case(history, waves, policy)
    if case.e_value >= 1 / policy.alpha:
        return case.ruling(Cause.REGRESSION)
    asks = case.groundwork()
    if not asks:
        if cause := case.settled():
            return case.ruling(cause)
        asks = case.confirmation() or case.rescreening()
    if not asks or len(waves) >= MAX_WAVES:
        return case.ruling(Cause.OUT_OF_BUDGET)
    return Wave(tuple(asks))


class _Case:
    """What is known about one edit between two waves."""

    def __init__(self, history: History, waves: Waves, policy: Policy) -> None:
        self.policy = policy
        self.room = max(0, policy.budget_for(len(history)) - replays_spent(waves))
        self.pairs = pairs_in(waves)
        self.e_value = betting.e_value(self.pairs)
        self.stale = stale_goldens(history, waves)
        self.records = records_of({**history, **dict.fromkeys(self.stale, ())}, waves)
        self.counted = {golden: record for golden, record in self.records.items() if reproducible(record.old)}
        self.unscreened = [golden for golden, record in self.records.items() if not record.new]

        # Two questions, one model: does the edit fail more, and does it change answers that used to pass?
        self.soundness = {golden: record.soundness for golden, record in self.records.items()}
        self.failing = believe(self.soundness, _FEARS[policy.thoroughness])
        changed = any(Outcome.UNCERTAIN in record.new for record in self.counted.values())
        answered = [golden for golden, seen in self.soundness.items() if changed and seen.new.hits]
        self.clarity = {golden: self.records[golden].clarity for golden in answered}
        self.changing = believe(self.clarity, Fears())

    def groundwork(self) -> list[Ask]:
        """Calibration and the first screen share a wave, since neither depends on the other."""
        calibration = calibration_wave({golden: record.old for golden, record in self.records.items()})
        return [*calibration.asks, *(Ask(golden, Purpose.SCREEN) for golden in self.unscreened[: self.room])]

    def settled(self) -> Cause | None:
        """Why no more replays are needed, if so. Failures come first, since they could still BLOCK."""
        if self.failing.chance < PASS_BELOW and not self._owed():
            if not self.counted:
                return Cause.NO_GOLDENS
            if self.changing.chance < PASS_BELOW and not self.unscreened:
                return Cause.CLEAR
        if self._answers_changed() and (self.failing.chance < PASS_BELOW or self.room < 2):
            return Cause.UNCERTAIN
        return None

    def confirmation(self) -> list[Ask]:
        if self.failing.chance > CONFIRM_ABOVE:
            return planning.staked_pairs(self.failing, 1 / self.policy.alpha / self.e_value, self.room)
        if self.changing.chance > CONFIRM_ABOVE and not self._answers_changed():
            return planning.unstaked_pairs(self.changing, CHANGED_PAIRS - self._changed_pairs(), self.room)
        return []

    def rescreening(self) -> list[Ask]:
        plan = Counter(self._owed())
        for belief in [self.failing] if self._answers_changed() else [self.failing, self.changing]:
            if belief.chance >= PASS_BELOW:
                plan |= planning.screens(belief, PASS_BELOW, self.room)
        return planning.within([self._second_look(golden) for golden in plan.elements()], self.room)

    def _second_look(self, golden: int) -> Ask:
        """Once a golden keeps missing, the doubt is whether its history was lucky. Only main can tell."""
        if _keeps_missing(self.soundness[golden]):
            return planning.staked_pair(self.failing, golden)
        if golden in self.clarity and _keeps_missing(self.clarity[golden]):
            return Ask(golden, Purpose.PAIR)
        return Ask(golden, Purpose.SCREEN)

    def ruling(self, cause: Cause) -> Ruling:
        return Ruling(
            decision=_DECISIONS.get(cause, Decision.WARN),
            cause=cause,
            suspects=self._suspects(cause),
            counted=tuple(self.counted),
            stale=self.stale,
            harm_chance=max(self.failing.chance, self.changing.chance),
            e_value=self.e_value,
            ruled_out=rule_out(self.counted) if cause == Cause.CLEAR else RuledOut(),
        )

    def _owed(self) -> list[int]:
        """Goldens that stand in the way of PASS whatever the model thinks, so that no prior can hide them."""
        unproven = [golden for golden, record in self.records.items() if record.unproven]
        if unproven or any(Outcome.PASS in record.new for record in self.counted.values()):
            return unproven
        # A PASS rests on at least one golden seen to pass, however flaky they all are.
        return sorted(self.counted, key=lambda golden: -self.failing.goldens[golden].old_rate)[:CALIBRATION]

    def _changed_pairs(self) -> int:
        return sum(betting.score(pair, on=Outcome.UNCERTAIN) for pair in self.pairs)

    def _answers_changed(self) -> bool:
        return self.changing.chance > CONFIRM_ABOVE and self._changed_pairs() >= CHANGED_PAIRS

    def _suspects(self, cause: Cause) -> tuple[int, ...]:
        failing = _standing_out(self.failing, self.soundness)
        changing = _standing_out(self.changing, self.clarity)
        match cause:
            case Cause.REGRESSION:
                lost = [pair.ask.golden for pair in self.pairs if betting.score(pair) > 0]
                return tuple(dict.fromkeys(failing or lost))
            case Cause.UNCERTAIN:
                return tuple(changing)
            case Cause.OUT_OF_BUDGET:
                owed = [golden for golden in self._owed() if self.records[golden].new]
                return tuple(dict.fromkeys([*failing, *changing, *owed]))
        return ()


def _keeps_missing(seen: Comparison) -> bool:
    return seen.worse and seen.new.misses >= PAIR_AFTER


def _standing_out(belief: Belief, comparisons: Mapping[int, Comparison]) -> list[int]:
    """Goldens that did worse with the edit, worst first, leaving out those that look like mere noise."""
    worse = {golden: seen for golden, seen in belief.goldens.items() if comparisons[golden].worse}
    if not worse or belief.chance < PASS_BELOW:
        return []
    bar = max(seen.chance for seen in worse.values()) / 4
    likely = [golden for golden, seen in worse.items() if seen.chance >= bar]
    return sorted(likely, key=lambda golden: worse[golden].new_rate - worse[golden].old_rate)
