"""RethinkSkill's rule: one pass, and a band within which nothing changes. It holds no error rate."""

from collections.abc import Sequence

from evolution.acceptance.passes import pass_means
from evolution.acceptance.trial import Decision, Ruling, Trial
from evolution.scores import Look

_ROUNDING = 1e-9


def decide(trial: Trial, tasks: Sequence[str], look: Look, band: float) -> Ruling:
    [new], [old], [best] = pass_means((trial.candidate, trial.current, trial.best), tasks, 1, look)
    reason = f"It scores {new:.1%} on the dev split, against {old:.1%} before and {best:.1%} for the best."
    if new <= old or new - old < band - _ROUNDING:
        within = " That is within the band." if old - new < band - _ROUNDING else ""
        return Ruling(decision=Decision.DROP, reason=reason + within)
    return Ruling(decision=Decision.PROMOTE if new > best else Decision.KEEP, reason=reason)
