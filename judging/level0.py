"""Level 0: judging a replay against its golden with no model."""

from collections.abc import Sequence
from dataclasses import dataclass

from judging.evidence import Outcome
from runtime.chat import Message
from skills.manifest import Manifest
from skills.patterns import TooSlow
from traces import conversation, effects
from traces.criteria import Criterion
from traces.effects import Effect
from traces.matchers import Matcher

_EFFECTS_NAMED = 2


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    cause: str
    """Why it did not pass, as a phrase with the agent for its subject: "called refund(id=7), which…"."""
    difference: effects.Difference


def judge(
    golden: Sequence[Message],
    replay: Sequence[Message],
    manifest: Manifest,
    criteria: Sequence[Criterion] = (),
    matchers: Sequence[Matcher] = (),
) -> Finding:
    calls = conversation.calls_in(replay)
    expected = effects.effects_of(conversation.calls_in(golden), manifest)
    difference = effects.compare(expected, effects.effects_of(calls, manifest), matchers)
    if difference.same:
        outcome, cause = _judge_answer(golden, replay, criteria)
    else:
        outcome, cause = Outcome.FAIL, _describe(difference)

    # An agent that was denied something it asked to read cannot be blamed for what it then left undone.
    missed = next((call for call in calls if call.unserved == "missed"), None)
    if missed and outcome == Outcome.FAIL and not difference.unexpected:
        asked = effects.describe_call(missed.tool, missed.arguments)
        outcome, cause = Outcome.UNCERTAIN, f"asked for {asked}, which the cassette lacks, and then {cause}"
    return Finding(outcome, cause, difference)


def _judge_answer(
    golden: Sequence[Message], replay: Sequence[Message], criteria: Sequence[Criterion]
) -> tuple[Outcome, str]:
    if not criteria:
        if _same_replies(conversation.replies(golden), conversation.replies(replay)):
            return Outcome.PASS, ""
        return Outcome.UNCERTAIN, "gave a different answer, and the golden has no criteria to judge it by"
    answer = conversation.answer(replay)
    try:
        unmet = next((criterion for criterion in criteria if not criterion.is_met(answer)), None)
    except TooSlow:
        return Outcome.UNCERTAIN, "gave an answer on which the golden's pattern is too slow"
    return (Outcome.FAIL, f"gave no answer that {unmet}") if unmet else (Outcome.PASS, "")


def _same_replies(blessed: list[str], given: list[str]) -> bool:
    if len(given) == 1:  # An agent may report nothing but its final answer.
        blessed = blessed[-1:]
    return [reply.splitlines() for reply in blessed] == [reply.splitlines() for reply in given]


def _describe(difference: effects.Difference) -> str:
    unexpected, missing = _listed(difference.unexpected), _listed(difference.missing)
    if unexpected and missing:
        return f"called {unexpected} instead of {missing}"
    return f"called {unexpected}, which the golden did not" if unexpected else f"did not call {missing}"


def _listed(found: Sequence[Effect]) -> str:
    gravest = sorted(found, key=lambda effect: not effect.effect_class.hard)[:_EFFECTS_NAMED]
    more = [f"{len(found) - len(gravest)} more"] if len(found) > len(gravest) else []
    return " and ".join([*map(str, gravest), *more])
