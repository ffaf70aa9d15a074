"""Finds the hunk at fault in a blocked edit, by replaying a failing golden on parts of the edit.

Plain halving goes astray at the first chance failure. This keeps the odds of every explanation instead
(judging/statistics/blame.py), and asks for the replays that would tell them apart best. `next_step` keeps no state,
so a job can store the trials, crash, and ask again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from judging.statistics.blame import Blame, Part

__all__ = ["BUDGET", "MAX_HUNKS", "Culprit", "Probe", "Trial", "next_step"]

BUDGET = 20
MAX_HUNKS = 256
WAVE = 3  # Larger waves end sooner, and waste replays that an earlier answer would have spared.
NAME_ABOVE = 0.99  # The chance that the named hunks are at fault.
COMPLETE_ABOVE = 0.95  # The chance that no other hunk is, above which the search ends.
UNCLEAR_TRIALS = 4  # Faulted or uncertain trials, if also the majority, after which a golden is set aside.
REST_GOLDENS = 3  # The worst goldens, on which the rest of the edit is tried.
REST_TRIES = 2


@dataclass(frozen=True)
class Probe:
    """One replay of a golden on the old files plus these hunks, which may be none or all of them."""

    hunks: tuple[int, ...]
    golden: int


@dataclass(frozen=True)
class Trial:
    probe: Probe
    failed: bool | None  # None for a fault or an uncertain answer, which is no evidence.


@dataclass(frozen=True)
class Culprit:
    hunks: tuple[int, ...]
    rest_passed: bool  # Without these hunks, the edit was seen to pass the worst goldens.


def next_step(
    hunks: int, goldens: Sequence[int], trials: Sequence[Trial], budget: int = BUDGET
) -> tuple[Probe, ...] | Culprit | None:
    """The next wave of replays, the culprit, or None on giving up.

    `goldens` are those that the whole edit fails, worst first. `trials` holds one entry for every probe
    asked for so far, and each spends one replay of the budget, even if it faulted.
    """
    usable = [golden for golden in dict.fromkeys(goldens) if not _unclear(golden, trials)]
    if not usable or not 0 < hunks <= MAX_HUNKS:
        return None
    if hunks == 1:
        return Culprit((0,), rest_passed=False)
    golden, room = usable[0], max(0, budget - len(trials))
    seen = [(t.probe.hunks, t.failed) for t in trials if t.probe.golden == golden and t.failed is not None]
    blame = Blame(hunks, seen)
    named, complete = _named(blame)
    others = usable[1:REST_GOLDENS]
    # Replays are kept back for trying the rest, but only once there is a rest to try.
    if (spare := room - (len(others) if named else 0)) > 0 and not complete:
        return tuple(Probe(part, golden) for part in blame.best_parts(min(1 if named else WAVE, spare)))
    if not named:
        return None
    rest = tuple(hunk for hunk in range(hunks) if hunk not in named)
    checks = [Probe(rest, each) for each in (golden, *others)] if rest else []
    unproven = [probe for probe in checks if Trial(probe, False) not in trials]
    hopeful = all(sum(trial.probe == probe for trial in trials) < REST_TRIES for probe in unproven)
    if hopeful and 0 < len(unproven) <= room:
        return tuple(unproven)
    return Culprit(named, rest_passed=bool(checks) and not unproven)


def _unclear(golden: int, trials: Sequence[Trial]) -> bool:
    answers = [trial.failed for trial in trials if trial.probe.golden == golden]
    return answers.count(None) >= max(UNCLEAR_TRIALS, len(answers) // 2 + 1)


def _named(blame: Blame) -> tuple[Part, bool]:
    """The hunks that are surely at fault, and whether they explain the failure by themselves."""
    likeliest = sorted(blame.ranking[:2])
    for size in (2, 1):
        for part in combinations(likeliest, size):
            if blame.chance_at_fault(part) >= NAME_ABOVE:
                return part, blame.chance_only(part) >= COMPLETE_ABOVE
    return (), False
