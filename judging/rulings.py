"""Each thing that can be said for or against an edit, as a decision and one plain sentence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from judging import gate, growth
from judging.gate import Decision
from judging.growth import Growth
from judging.models import GateSetting, Replay, Verdict
from workspaces.text import one_line, plural

Cause = Verdict.Cause

_GRAVEST_FIRST = [Decision.BLOCK, Decision.WARN, Decision.PASS]


@dataclass(frozen=True)
class Conclusion:
    decision: Decision
    cause: Verdict.Cause
    reason: str


@dataclass(frozen=True)
class Evidence:
    replays: Sequence[Replay]
    """The verdict's own, on both sides."""
    on_main: Sequence[Replay]
    """Every replay that tells how main behaves, cached or the verdict's own, on any golden."""
    names: Mapping[int, str]
    """The name of each golden judged by, by its version."""
    cases: frozenset[int]
    """Those of them that have no good trace behind them, and so may fail on main."""

    def of(self, version: int, side: Replay.Side) -> list[Replay]:
        pool = self.on_main if side == Replay.Side.OLD else self.replays
        ran = (replay for replay in pool if replay.version_id == version and replay.outcome in Replay.JUDGED)
        return [replay for replay in ran if side in (Replay.Side.OLD, replay.side)]


def unchanged() -> Conclusion:
    return Conclusion(Decision.PASS, Cause.UNCHANGED, "The edit changes nothing that is on main.")


def conflict(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.CONFLICT, f"The edit cannot be merged with main. {cause}")


def forbidden(paths: Sequence[str]) -> Conclusion:
    return Conclusion(
        Decision.BLOCK, Cause.PROTECTED, f"The edit {_protected(paths)}; only an admin may submit that."
    )


def broken(message: str) -> Conclusion:
    return Conclusion(Decision.BLOCK, Cause.DAMAGE, message)


def fault(cause: str) -> Conclusion:
    return Conclusion(Decision.WARN, Cause.FAULT, f"The edit could not be judged: {cause}")


def too_dear(estimate: float, allowance: Decimal) -> Conclusion:
    reason = f"Judging it would cost about ${estimate:.4g}, more than the budget of ${allowance.normalize():f} an edit."
    return Conclusion(Decision.WARN, Cause.OVER_BUDGET, reason)


def rank(verdict: Verdict, found: Sequence[Conclusion]) -> list[Conclusion]:
    """What was found, with what the edit's text alone says against it, the decisive conclusion first."""
    warnings = []
    if verdict.damage and not any(conclusion.cause == Cause.DAMAGE for conclusion in found):
        warnings.append((Cause.DAMAGE, verdict.damage[0]["message"]))
    if verdict.misrouted:
        warnings.append((Cause.TRIGGER, verdict.misrouted[0]["message"]))
    of_text = [Conclusion(Decision.WARN, cause, reason) for cause, reason in warnings]
    ranked = [*of_text, *found]
    if verdict.beneath:
        reason = f"It is built on edit {verdict.beneath[-1]}, and is judged again when that is approved or rejected."
        ranked.append(Conclusion(Decision.WARN, Cause.STACKED, reason))
    ranked.sort(
        key=lambda conclusion: (_GRAVEST_FIRST.index(conclusion.decision), conclusion.cause != Cause.FAULT)
    )
    if verdict.protected and verdict.edit.by_admin and not any(each["blocks"] for each in verdict.damage):
        # It is held whatever the replays say, since they ran under the rules that it changes.
        reason = f"The edit {_protected(verdict.protected)}, so an admin must approve it."
        ranked.insert(0, Conclusion(Decision.WARN, Cause.PROTECTED, reason))
    return ranked


def from_replays(
    verdict: Verdict, ruling: gate.Ruling, evidence: Evidence, limits: GateSetting
) -> Iterator[Conclusion]:
    if ruling.decision != Decision.BLOCK and (reason := _new_hard_effect(evidence)):
        yield Conclusion(Decision.WARN, Cause.HARD_EFFECT, reason)
    yield Conclusion(ruling.decision, Cause(ruling.cause), _of_gate(verdict, ruling, evidence).strip())
    if verdict.uncovered and ruling.cause != gate.Cause.NO_GOLDENS:
        names = " or ".join(skill["name"] for skill in verdict.uncovered[:3])
        reason = f"No golden that main reproduces covers the skill {names}, so nothing vouches for the change to it."
        yield Conclusion(Decision.WARN, Cause.UNCOVERED, reason)
    if ruling.decision != Decision.BLOCK:
        yield from _growth(verdict, evidence, limits)


def fixed(ruling: gate.Ruling, evidence: Evidence) -> list[int]:
    """The never-again goldens that main has never passed, and that every replay with the edit did."""
    return [
        version
        for version in sorted(evidence.cases - set(ruling.counted))
        if {replay.outcome for replay in evidence.of(version, Replay.Side.NEW)} == {Replay.Outcome.PASS}
    ]


def uncovered(verdict: Verdict, ruling: gate.Ruling) -> list[dict[str, str]]:
    vouching = {*ruling.counted, *verdict.fixed}
    covered = {path for version in vouching for path in verdict.choices[str(version)]["skills"]}
    return [skill for skill in verdict.edited_skills if skill["path"] not in covered]


def _of_gate(verdict: Verdict, ruling: gate.Ruling, evidence: Evidence) -> str:
    match ruling.cause:
        case gate.Cause.CLEAR:
            left_out = len(evidence.names) - len(ruling.counted) - len(verdict.fixed)
            aside = f" ({left_out} more that main cannot reproduce did not count)" if left_out else ""
            found = f"No harm was found on {plural(len(ruling.counted), 'golden')}{aside}"
            fix = f", and the edit fixed {len(verdict.fixed)} that main fails" if verdict.fixed else ""
            moved = len({replay.version_id for replay in evidence.replays if hasattr(replay, "drift")})
            drift = f" On {moved}, the answer changed because the world has." if moved else ""
            return f"{found}{fix}.{drift} {gate.describe(ruling.ruled_out)}"
        case gate.Cause.REGRESSION:
            return _suspicion(ruling, evidence, Replay.Outcome.FAIL, "failed")
        case gate.Cause.UNCERTAIN:
            return _suspicion(ruling, evidence, Replay.Outcome.UNCERTAIN, "could not be judged in")
        case gate.Cause.OUT_OF_BUDGET:
            doubt = _suspicion(ruling, evidence, Replay.Outcome.FAIL, "failed")
            return f"The budget of {plural(verdict.replay_budget, 'replay')} ran out before harm was ruled out. {doubt}"
    if not evidence.names:
        return "There is no golden to judge the edit by; bless a trace first."
    if verdict.fixed:
        return f"The edit fixed {plural(len(verdict.fixed), 'golden')}, but main passes none that could show harm."
    why = next(
        (replay.cause for version in evidence.names for replay in evidence.of(version, Replay.Side.OLD)), ""
    )
    return f"Main reproduces none of the goldens, so none can vouch for the edit. {why}"


def _protected(paths: Sequence[str]) -> str:
    others = f" and {plural(len(paths) - 1, 'other file')}, which are" if len(paths) > 1 else ", which is"
    return f"changes {paths[0]}{others} protected"


def _new_hard_effect(evidence: Evidence) -> str:
    known = {tool for replay in evidence.on_main for tool in replay.tools_called}
    for replay in evidence.replays:
        for tool, effect_class in replay.hard_effects.items():
            if replay.side == Replay.Side.NEW and tool not in known:
                return (
                    f"With the edit the agent called {one_line(tool, 80)} ({effect_class}) on "
                    f"“{evidence.names[replay.version_id]}”, a tool that main was never seen to call."
                )
    return ""


def _growth(verdict: Verdict, evidence: Evidence, limits: GateSetting) -> Iterator[Conclusion]:
    def measured(version: int, side: Replay.Side, measure: str) -> list[int]:
        alike = (
            replay
            for replay in evidence.of(version, side)
            if replay.fork == verdict.choices[str(version)]["fork"]
        )
        return [getattr(replay.rollout, measure) for replay in alike if replay.rollout]

    compared = evidence.names.keys() - set(verdict.fixed)  # Doing a task properly may well take more.
    for measure, noun, percent, least in (
        ("tokens", "tokens", limits.token_growth, growth.LEAST_TOKENS),
        ("turns", "model calls", limits.turn_growth, growth.LEAST_TURNS),
    ):
        rise = Growth.over(
            (measured(v, Replay.Side.OLD, measure), measured(v, Replay.Side.NEW, measure)) for v in compared
        )
        if rise.exceeds(percent, least):
            change = f"from {round(rise.before, 1):,g} to {round(rise.after, 1):,g} a task"
            reason = f"The edit raises the agent's own {noun} {change}, past the limit of {percent}% more."
            yield Conclusion(Decision.WARN, Cause.GROWTH, reason)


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
    cause = ("on the first, " if others else "") + worst.cause[:1].lower() + worst.cause[1:]
    return f"{who} {verb} {len(misses)} of {plural(len(new), 'replay')} with the edit{without}: {cause}"
