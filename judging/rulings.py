"""From the gate's ruling and everything that it does not see, to a decision and one plain sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from judging import gate
from judging.gate import Decision
from judging.models import Replay, Verdict
from workspaces.text import one_line, plural

Cause = Verdict.Cause


@dataclass(frozen=True)
class Conclusion:
    decision: Decision
    cause: Verdict.Cause
    reason: str


@dataclass(frozen=True)
class Evidence:
    replays: Sequence[Replay]
    """The verdict's own, on both sides."""
    names: Mapping[int, str]
    """The name of each golden judged by, by its version."""
    unreproduced: str
    """Why main fails a golden that it cannot reproduce, if there is one."""
    tools_on_main: frozenset[str]


def unchanged() -> Conclusion:
    return Conclusion(Decision.PASS, Cause.UNCHANGED, "The edit changes nothing that is on main.")


def conflict(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.CONFLICT, f"The edit cannot be merged with main. {cause}")


def forbidden(paths: Sequence[str]) -> Conclusion:
    return Conclusion(
        Decision.BLOCK, Cause.PROTECTED, f"The edit {_protected(paths)}; only an admin may submit that."
    )


def fault(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.FAULT, f"The edit could not be judged: {cause}")


def for_approval(paths: Sequence[str], otherwise: Conclusion) -> Conclusion:
    """An admin's edit to protected files is held whatever the replays say: they ran under the old rules."""
    reason = f"The edit {_protected(paths)}, so an admin must approve it."
    found = "" if otherwise.cause in (Cause.CLEAR, Cause.NO_GOLDENS) else f" {otherwise.reason}"
    return Conclusion(Decision.WARN, Cause.PROTECTED, reason + found)


def conclude(ruling: gate.Ruling, evidence: Evidence, budget: int) -> Conclusion:
    if ruling.decision != Decision.BLOCK and (reason := _new_hard_effect(evidence)):
        return Conclusion(Decision.WARN, Cause.HARD_EFFECT, reason)
    match ruling.cause:
        case gate.Cause.CLEAR:
            reason = _clear(ruling, evidence)
        case gate.Cause.REGRESSION:
            reason = _suspicion(ruling, evidence, Replay.Outcome.FAIL, "failed")
        case gate.Cause.UNCERTAIN:
            reason = _suspicion(ruling, evidence, Replay.Outcome.UNCERTAIN, "could not be judged in")
        case gate.Cause.OUT_OF_BUDGET:
            doubt = _suspicion(ruling, evidence, Replay.Outcome.FAIL, "failed")
            reason = f"The budget of {plural(budget, 'replay')} ran out before harm was ruled out. {doubt}"
        case gate.Cause.NO_GOLDENS if evidence.names:
            reason = f"Main reproduces none of the goldens, so none can vouch for the edit. {evidence.unreproduced}"
        case gate.Cause.NO_GOLDENS:
            reason = "There is no golden to judge the edit by; bless a trace first."
    return Conclusion(ruling.decision, Cause(ruling.cause), reason.strip())


def _protected(paths: Sequence[str]) -> str:
    others = f" and {plural(len(paths) - 1, 'other file')}, which are" if len(paths) > 1 else ", which is"
    return f"changes {paths[0]}{others} protected"


def _new_hard_effect(evidence: Evidence) -> str:
    for replay in evidence.replays:
        for tool, effect_class in replay.hard_effects.items():
            if replay.side == Replay.Side.NEW and tool not in evidence.tools_on_main:
                return (
                    f"With the edit the agent called {one_line(tool, 80)} ({effect_class}) on "
                    f"“{evidence.names[replay.version_id]}”, a tool that main was never seen to call."
                )
    return ""


def _clear(ruling: gate.Ruling, evidence: Evidence) -> str:
    left_out = len(evidence.names) - len(ruling.counted)
    aside = f" ({left_out} more that main cannot reproduce did not count)" if left_out else ""
    return f"No harm was found on {plural(len(ruling.counted), 'golden')}{aside}. {gate.describe(ruling.ruled_out)}"


def _suspicion(ruling: gate.Ruling, evidence: Evidence, outcome: Replay.Outcome, verb: str) -> str:
    """Such as: “Refund” failed 6 of 6 replays with the edit and 0 of 5 without: the agent called…"""
    suspects = set(ruling.suspects)
    judged = [
        replay
        for replay in evidence.replays
        if replay.version_id in suspects and replay.outcome in Replay.JUDGED
    ]
    old, new = (
        [replay for replay in judged if replay.side == side] for side in (Replay.Side.OLD, Replay.Side.NEW)
    )
    misses = [replay for replay in new if replay.outcome == outcome]
    if not misses:
        return ""
    worst = min(misses, key=lambda replay: ruling.suspects.index(replay.version_id))
    others = len({replay.version_id for replay in misses}) - 1
    who = f"“{evidence.names[worst.version_id]}”" + (
        f" and {plural(others, 'other golden')}" if others else ""
    )
    without = f" and {sum(replay.outcome == outcome for replay in old)} of {len(old)} without" if old else ""
    cause = worst.cause[:1].lower() + worst.cause[1:]
    return f"{who} {verb} {len(misses)} of {plural(len(new), 'replay')} with the edit{without}: {cause}"
