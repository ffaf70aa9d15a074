"""What can be said for or against an edit without reading its replays, and which of it all decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from judging.gate import Decision
from judging.models import Verdict
from workspaces.text import plural

Cause = Verdict.Cause

_GRAVEST_FIRST = [Decision.BLOCK, Decision.WARN, Decision.PASS]


@dataclass(frozen=True)
class Conclusion:
    decision: Decision
    cause: Verdict.Cause
    reason: str
    """One plain sentence."""
    about: Sequence[object] = ()
    """The files, goldens or tools that it concerns. A reviewer's approval covers these and no others."""


def unchanged() -> Conclusion:
    return Conclusion(
        Decision.PASS, Cause.UNCHANGED, "There is nothing to merge: main already holds all that the edit does."
    )


def conflict(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.CONFLICT, f"The edit cannot be merged with main. {cause}")


def forbidden(paths: Sequence[str]) -> Conclusion:
    reason = f"The edit {_protected(paths)}; only an admin may submit that."
    return Conclusion(Decision.BLOCK, Cause.PROTECTED, reason, paths)


def damaged(verdict: Verdict) -> Conclusion:
    worst = verdict.damage[0]
    about = [f"{each['kind']} in {each['path']}" for each in verdict.damage]
    return Conclusion(Decision.BLOCK if worst["blocks"] else Decision.WARN, Cause.DAMAGE, worst["message"], about)


def fault(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.FAULT, f"The edit could not be judged: {cause}")


def too_dear(estimate: float, allowance: Decimal) -> Conclusion:
    reason = f"Judging it would cost about ${estimate:.4g}, more than the budget of ${allowance.normalize():f} an edit."
    return Conclusion(Decision.WARN, Cause.OVER_BUDGET, reason)


def rank(verdict: Verdict, found: Sequence[Conclusion]) -> list[Conclusion]:
    """What was found, with what the edit's text alone says against it, the decisive conclusion first."""
    ranked = []
    if verdict.damage and damaged(verdict) not in found:
        ranked.append(damaged(verdict))
    if verdict.misrouted:
        prompts = [each["prompt"] for each in verdict.misrouted]
        ranked.append(Conclusion(Decision.WARN, Cause.TRIGGER, verdict.misrouted[0]["message"], prompts))
    ranked += found
    if verdict.beneath:
        reason = f"It is built on edit {verdict.beneath[-1]}, and is judged again when that is approved or rejected."
        ranked.append(Conclusion(Decision.WARN, Cause.STACKED, reason))
    ranked.sort(key=lambda each: (_GRAVEST_FIRST.index(each.decision), each.cause != Cause.FAULT))
    if verdict.protected and verdict.edit.by_admin and not any(each["blocks"] for each in verdict.damage):
        # It is held whatever the replays say, since they ran under the rules that it changes.
        reason = f"The edit {_protected(verdict.protected)}, so an admin must approve it."
        ranked.insert(0, Conclusion(Decision.WARN, Cause.PROTECTED, reason, verdict.protected))
    return ranked


def points_against(verdict: Verdict) -> set[str]:
    """Each thing that a reviewer would have to accept in order to approve the edit."""
    return {
        f"{concern['decision']} {concern['cause']} {subject}"
        for concern in verdict.concerns
        # A check that did not finish is nothing that could be accepted for the next one.
        for subject in concern["about"] or [f"of verdict {verdict.pk}"]
    }


def _protected(paths: Sequence[str]) -> str:
    others = f" and {plural(len(paths) - 1, 'other file')}, which are" if len(paths) > 1 else ", which is"
    return f"changes {paths[0]}{others} protected"
