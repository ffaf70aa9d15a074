"""What an edit's replays say for or against it: the gate's ruling, and what the gate does not look at."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judging import gate, growth
from judging.conclusions import Cause, Conclusion
from judging.gate import Decision
from judging.growth import Growth
from judging.models import GateSetting, Replay, Verdict
from judging.replaying import DESTROYED
from workspaces.text import one_line, plural

ByGolden = Mapping[int, Sequence[Replay]]


@dataclass(frozen=True)
class Evidence:
    """Goldens go by the ids of their versions."""

    replays: Sequence[Replay]
    """The verdict's own, on both sides, faults included."""
    old: ByGolden
    """Judged replays without the edit, cached or the verdict's own, oldest first."""
    new: ByGolden
    names: Mapping[int, str]
    cases: frozenset[int]
    """The goldens that have no good trace behind them, and so may fail on main."""
    tools_on_main: frozenset[str]


def by_golden(replays: Sequence[Replay]) -> ByGolden:
    grouped = defaultdict(list)
    for replay in sorted(set(replays), key=lambda replay: replay.pk):
        if replay.outcome in Replay.JUDGED:
            grouped[replay.version_id].append(replay)
    return grouped


def conclude(verdict: Verdict, ruling: gate.Ruling, evidence: Evidence, limits: GateSetting) -> Iterator[Conclusion]:
    if ruling.decision != Decision.BLOCK:
        yield from _new_hard_effects(evidence)
    reason = _of_gate(verdict, ruling, evidence).strip()
    yield Conclusion(ruling.decision, Cause(ruling.cause), reason, ruling.suspects or ["every golden"])
    if verdict.uncovered and ruling.cause != gate.Cause.NO_GOLDENS:
        names = [skill["name"] for skill in verdict.uncovered]
        skills = " or ".join(names[:3])
        reason = f"No golden that main reproduces uses the skill {skills}, so nothing vouches for the change to it."
        yield Conclusion(Decision.WARN, Cause.UNCOVERED, reason, names)
    if ruling.decision != Decision.BLOCK:
        yield from _growth(verdict, evidence, limits)


def fixed(ruling: gate.Ruling, evidence: Evidence) -> list[int]:
    """The never-again goldens that main has never passed, and that every replay with the edit did."""
    failing = sorted(evidence.cases - set(ruling.counted))
    return [version for version in failing if {r.outcome for r in evidence.new[version]} == {Replay.Outcome.PASS}]


def uncovered(verdict: Verdict, ruling: gate.Ruling, evidence: Evidence) -> list[dict[str, str]]:
    """The edited skills that were in play in no golden that counts."""
    vouching = {*ruling.counted, *verdict.fixed}
    routed = {path for version in vouching for path in verdict.choices[str(version)]["skills"]}
    fetched = {name for version in vouching for replay in evidence.new[version] for name in replay.skills_read}
    return [skill for skill in verdict.edited_skills if skill["path"] not in routed and skill["name"] not in fetched]


def _of_gate(verdict: Verdict, ruling: gate.Ruling, evidence: Evidence) -> str:
    match ruling.cause:
        case gate.Cause.CLEAR:
            return f"{_clear(verdict, ruling, evidence)} {gate.describe(ruling.ruled_out)}"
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
    why = next((replay.cause for replays in evidence.old.values() for replay in replays), "")
    return f"Main reproduces none of the goldens, so none can vouch for the edit. {why}"


def _clear(verdict: Verdict, ruling: gate.Ruling, evidence: Evidence) -> str:
    sentence = f"No harm was found on {plural(len(ruling.counted), 'golden')}"
    if left_out := len(evidence.names) - len(ruling.counted) - len(verdict.fixed):
        sentence += f" ({left_out} more that main cannot reproduce did not count)"
    if verdict.fixed:
        sentence += f", and the edit fixed {len(verdict.fixed)} that main fails"
    if drifted := {replay.version_id for replay in evidence.replays if hasattr(replay, "drift")}:
        sentence += f". On {len(drifted)}, the answer changed because the world has"
    return f"{sentence}."


def _suspicion(ruling: gate.Ruling, evidence: Evidence, outcome: Replay.Outcome, verb: str) -> str:
    """Such as: “Refund” failed 6 of 6 replays with the edit and 0 of 5 without: the agent called…"""
    own = set(evidence.replays)
    old = [replay for version in ruling.suspects for replay in evidence.old[version] if replay in own]
    new = [replay for version in ruling.suspects for replay in evidence.new[version]]
    misses = [replay for replay in new if replay.outcome == outcome]
    if not misses:
        return ""
    who, cause = f"“{evidence.names[misses[0].version_id]}”", misses[0].cause[:1].lower() + misses[0].cause[1:]
    if others := len({replay.version_id for replay in misses}) - 1:
        who, cause = f"{who} and {plural(others, 'other golden')}", f"on the first, {cause}"
    without = f" and {sum(replay.outcome == outcome for replay in old)} of {len(old)} without" if old else ""
    return f"{who} {verb} {len(misses)} of {plural(len(new), 'replay')} with the edit{without}: {cause}"


def _new_hard_effects(evidence: Evidence) -> Iterator[Conclusion]:
    unseen = [
        (tool, effect_class, evidence.names[replay.version_id])
        for replay in evidence.replays
        for tool, effect_class in replay.hard_effects.items()
        if replay.side == Replay.Side.NEW and tool not in evidence.tools_on_main
    ]
    if unseen:
        tool, effect_class, golden = unseen[0]
        reason = (
            f"With the edit the agent called {one_line(tool, 80)} ({effect_class}) on “{golden}”, "
            "a tool that main was never seen to call."
        )
        if tool.startswith(DESTROYED):
            deed = one_line(tool.removeprefix(DESTROYED), 200)
            reason = f"With the edit the agent {deed}, on “{golden}”. Main was never seen to do that."
        yield Conclusion(Decision.WARN, Cause.HARD_EFFECT, reason, sorted({tool for tool, _, _ in unseen}))


def _growth(verdict: Verdict, evidence: Evidence, limits: GateSetting) -> Iterator[Conclusion]:
    def measured(replays: Sequence[Replay], measure: str) -> list[int]:
        # Only the newest commit's: pass rates carry over a merge, but sizes are just what it may have changed.
        newest = (replay for replay in replays if replay.commit == replays[-1].commit)
        return [getattr(replay.rollout, measure) for replay in newest]

    compared = evidence.names.keys() - set(verdict.fixed)  # Doing a task properly may well take more.
    for measure, noun, percent, least in (
        ("tokens", "tokens", limits.token_growth, growth.LEAST_TOKENS),
        ("turns", "model calls", limits.turn_growth, growth.LEAST_TURNS),
    ):
        rise = Growth.over((measured(evidence.old[v], measure), measured(evidence.new[v], measure)) for v in compared)
        if rise.exceeds(percent, least):
            change = f"from {round(rise.before, 1):,g} to {round(rise.after, 1):,g} a task"
            reason = f"The edit raises the agent's own {noun} {change}, past the limit of {percent}% more."
            # To accept a rise is to accept every smaller one, by doublings.
            doublings = range(math.ceil(math.log2(rise.after / max(rise.before, 1))) + 1)
            yield Conclusion(Decision.WARN, Cause.GROWTH, reason, [f"{measure} {step}" for step in doublings])
