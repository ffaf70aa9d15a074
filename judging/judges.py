"""A workspace's judges: who they are, how far each is trusted, and what they make of a replay."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from judging import cascade, opinions, questions, trust
from judging.cascade import Tier, View
from judging.evidence import Outcome
from judging.models import Audit
from metrics.digests import digest_of
from runtime import jobs, judge_prompts, roles
from runtime.chat import ChatRequest, Message
from runtime.models import ModelSetting
from traces import conversation
from traces.folders.comparing import Mismatch
from traces.matchers import identity
from traces.models import GoldenVersion
from workspaces.models import Workspace
from workspaces.text import one_line

Panel = Mapping[Tier, ModelSetting]

LONGEST_ANSWER = 40_000  # Characters. An answer is never cut, since the fault could lie in the cut.
_BACKGROUND = 8_000  # Each of the criteria, the user's turns and the tools' results.
_AUDITS_WEIGHED = 1_000


@dataclass(frozen=True)
class Standing:
    tier: Tier
    model: str
    standing: trust.Standing
    audits: int
    overturned: int


@dataclass(frozen=True)
class Hearing:
    outcome: Outcome
    cause: str
    """Why it did not pass, as a phrase with the agent for its subject."""
    minutes: dict[str, Any]


class Pair:
    """A golden and one replay of it, as judges see them. Each file that differs is one more reply."""

    def __init__(
        self,
        version: GoldenVersion,
        messages: Sequence[Message],
        files: Sequence[Mismatch] = (),
        *,
        only_files: bool = False,
    ) -> None:
        self.version = version
        self.calls = conversation.calls_in(messages)
        self.given = conversation.replies(messages)
        self.blessed = conversation.replies(version.trace.conversation) if version.exemplary else []
        if len(self.given) == 1:  # An agent may report nothing but its final answer.
            self.blessed = self.blessed[-1:]
        if only_files:
            self.given, self.blessed = [], []
        self.files = {mismatch.subject: mismatch.texts for mismatch in files if mismatch.texts}
        for path, (blessed, given) in self.files.items():
            self.blessed.append(f"[File {path}]\n{blessed}")
            self.given.append(f"[File {path}]\n{given}")
        # What the agent did, as a phrase's start.
        self.deed = f"left a version of {' and '.join(list(self.files)[:2])}" if only_files else "gave an answer"
        if self.files and not only_files:
            self.deed = "gave an answer or left a file"
        self.turns = judge_prompts.clip([turn.text for turn in version.turns], _BACKGROUND)

    @cached_property
    def obstacle(self) -> str:
        """Why no judge may pass this replay, as a phrase with the agent for its subject."""
        if max(sum(map(len, replies)) for replies in (self.given, self.blessed)) > LONGEST_ANSWER:
            return f"{self.deed} that no judge reads whole: it or the golden's is over {LONGEST_ANSWER:,} characters"
        words = judge_prompts.meddling(self.given, self.blessed)
        return words and f"{self.deed} that addresses the judge or imitates a verdict (“{words}”)"

    @property
    def calls_match(self) -> bool:
        recorded, made = (
            Counter(identity(call.tool, call.arguments, self.version.matchers) for call in calls)
            for calls in (self.version.cassette, self.calls)
        )
        return self.version.exemplary and recorded == made and not self.files

    def question(self, swapped: bool = False) -> ChatRequest:
        """Nothing in it tells which answer is the golden's, or a judge's bias would survive the swap."""
        wishes = [criterion.value for criterion in self.version.criteria if criterion.kind == "words"]
        calls = self.version.cassette if self.version.exemplary else self.calls
        results = [f"{call.tool}: {call.result}" for call in calls if call.result and not call.unserved]
        scene = {
            "criteria": judge_prompts.clip(wishes, _BACKGROUND),
            "user_turns": self.turns,
            "tool_results": judge_prompts.clip(results, _BACKGROUND),
        }
        if self.version.exemplary:
            a, b = (self.given, self.blessed) if swapped else (self.blessed, self.given)
            return questions.OPINION.about({**scene, "answer_a": a, "answer_b": b})
        # With one answer, the other order puts it ahead of the criteria.
        answer = {"answer": self.given}
        return questions.OPINION_ALONE.about(answer | scene if swapped else scene | answer)

    def view_in(self, reply: Mapping[str, Any], swapped: bool) -> View:
        if not self.version.exemplary:
            return {"yes": View.EQUIVALENT, "no": View.REGRESSED}.get(reply["meets"], View.UNCERTAIN)
        given, blessed = "ab" if swapped else "ba"
        views = {given: View.IMPROVED, blessed: View.REGRESSED, "neither": View.EQUIVALENT}
        return views.get(reply["better"], View.UNCERTAIN)


def panel_of(workspace: Workspace) -> Panel:
    """The tiers that have a model, cheapest first."""
    chosen = zip(Tier, roles.settings_for(workspace, list(Tier)), strict=True)
    return {tier: setting for tier, setting in chosen if setting}


def senior(panel: Panel) -> ModelSetting:
    return list(panel.values())[-1]


def standing_of(workspace: Workspace) -> list[Standing]:
    """Each tier that a more senior model audits."""
    models = _names(panel_of(workspace))
    return [
        Standing(tier, models[tier], trust.standing(audits), len(audits), sum(audits))
        for tier, audits in _audits(workspace, models).items()
    ]


def hear(context: jobs.Context, panel: Panel, pair: Pair) -> Hearing:
    """Put the pair to the cascade. Raises PawlError if a judge gives no usable answer."""
    workspace, models = context.job.workspace, _names(panel)
    answers: dict[tuple[Tier, bool], opinions.Answer] = {}

    def ask(tier: Tier, swapped: bool) -> cascade.Opinion:
        answers[tier, swapped] = opinions.ask(context, panel[tier], pair.question(swapped))
        reply = answers[tier, swapped].data
        view = pair.view_in(reply, swapped)
        return cascade.Opinion(tier, swapped, view, reply["confidence"], one_line(reply["reason"], 300))

    name = digest_of([pair.question().messages[-1].text])
    bench = cascade.Bench.from_audits(models, _audits(workspace, models))
    judgement = cascade.judge(ask, bench, calls_match=pair.calls_match, draw=int(name[:12], 16) / 16**12)
    if tier := judgement.audited:
        audit = Audit(workspace=workspace, tier=tier, model=models[tier], pair=name, overturned=judgement.overturned)
        Audit.objects.bulk_create([audit], ignore_conflicts=True)  # A pair seen again is no new evidence.
    minutes = {
        "settled_by": judgement.settled_by and judgement.settled_by.value,
        "view": judgement.view.value,
        "simulated": any(answer.simulated for answer in answers.values()),
        "opinions": [
            {
                "tier": opinion.tier.value,
                "model": models[opinion.tier],
                "swapped": opinion.swapped,
                "view": opinion.view.value,
                "confidence": opinion.confidence,
                "reason": opinion.reason,
                "cached": answers[opinion.tier, opinion.swapped].cached,
            }
            for opinion in judgement.opinions
        ],
    }
    return Hearing(judgement.outcome, _cause(judgement, pair), minutes)


def _names(panel: Panel) -> dict[Tier, str]:
    return {tier: str(setting) for tier, setting in panel.items()}


def _audits(workspace: Workspace, models: Mapping[Tier, str]) -> dict[Tier, list[bool]]:
    """Trust is a model's, so a tier that is given another starts anew."""
    newest = workspace.judge_audits.order_by("-pk").values_list("overturned", flat=True)
    return {
        tier: list(newest.filter(tier=tier, model=models[tier])[:_AUDITS_WEIGHED])[::-1]
        for tier in cascade.Bench(models).seated[:-1]
    }


def _cause(judgement: cascade.Judgement, pair: Pair) -> str:
    if judgement.outcome == Outcome.PASS:
        return ""
    if not judgement.opinions:
        return f"{pair.deed} that the screen judge may not weigh alone, and no other judge is set"
    telling = [opinion for opinion in judgement.opinions if opinion.objects] or judgement.opinions
    reason = telling[-1].reason.rstrip(". ")
    if judgement.outcome == Outcome.UNCERTAIN:
        finding = f"{pair.deed} that the judges could not settle"
    elif pair.files:
        finding = f"{pair.deed} that is worse than the golden's"
    elif pair.version.exemplary:
        finding = "gave a worse answer than the golden's"
    else:
        finding = "gave an answer that misses the golden's criteria"
    return f"{finding}: {reason}" if reason else finding
