"""dgm-runner's rule: promote, roll back or observe, by a lower bound from a few passes. It holds no error rate."""

from collections.abc import Sequence
from statistics import fmean, median

from evolution.acceptance.trial import Decision, Ruling, Trial
from evolution.scores import Ask, Look


def decide(trial: Trial, tasks: Sequence[str], look: Look) -> Ruling:
    sides = (trial.candidate, trial.current, trial.best)
    (new, new_spread), (old, old_spread), (best, _) = map(_bound, pass_means(sides, tasks, trial.repeats, look))
    reason = f"Its lower bound on the dev split is {new:.1%}, against {old:.1%} before and {best:.1%} for the best."
    if new > best:
        return Ruling(decision=Decision.PROMOTE, reason=reason)
    has_fallen = new < old - max(new_spread, old_spread) / 2
    return Ruling(decision=Decision.DROP if has_fallen else Decision.KEEP, reason=reason)


def pass_means(sides: Sequence[str], tasks: Sequence[str], passes: int, look: Look) -> list[list[float]]:
    """For each side, its mean in each pass, over the tasks on which no side met a fault."""
    seen = look([Ask(side, task, n) for n in range(passes) for task in tasks for side in dict.fromkeys(sides)])
    sound = [[task for task in tasks if all(Ask(side, task, n) in seen for side in sides)] for n in range(passes)]
    return [[fmean([seen[Ask(side, task, n)] for task in sound[n]] or [0.0]) for n in range(passes)] for side in sides]


def _bound(means: Sequence[float]) -> tuple[float, float]:
    spread = max(means) - min(means)
    return median(means) - spread / 2, spread
