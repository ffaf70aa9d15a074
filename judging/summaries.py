"""A verdict in a few sentences, written by the adjudicator."""

from collections import Counter
from typing import Any

from judging import drift, opinions, questions
from judging.gate import Decision
from judging.models import Replay, Verdict
from runtime import jobs, judge_prompts, roles
from runtime.models import ModelRole
from skills import diffs, snapshots
from workspaces.errors import PawlError
from workspaces.text import one_line

KIND = "summarise"

_LONGEST_DIFF = 12_000
_LONGEST_LIST = 4_000
_LONGEST_SUMMARY = 800
_FAILURES = 8


def request(context: jobs.Context, verdict: Verdict) -> bool:
    """Have the adjudicator explain a verdict that needs explaining. Returns whether it was asked."""
    plain = verdict.decision == Decision.PASS and not verdict.fixed
    if plain or not verdict.ruling or verdict.reuses_id or context.job.children.filter(kind=KIND).exists():
        return False
    if roles.setting_for(verdict.edit.workspace, ModelRole.ADJUDICATE) is None:
        return False
    with context.transaction():
        jobs.spawn(context.job, KIND, [{"verdict": verdict.pk}])
    return True


def run(context: jobs.Context) -> dict[str, Any]:
    write(context, Verdict.objects.get(pk=context.job.payload["verdict"]))
    return {}


def write(context: jobs.Context, verdict: Verdict) -> None:
    """Replace the verdict's summary. With no adjudicator, or no usable reply, it keeps the one it has."""
    try:
        judge = roles.setting_for(context.job.workspace, ModelRole.ADJUDICATE)
        if judge is None or not verdict.decision:
            return
        material = _material(verdict)
        # The summary heads the page, so an edit must not get to dictate it.
        if judge_prompts.meddling([material["diff"]]):
            return
        answer = opinions.ask(context, judge, questions.SUMMARY.about(material))
    except PawlError:
        return
    if summary := one_line(answer.data["summary"], _LONGEST_SUMMARY):
        verdict.summary, verdict.summarised_by = summary, str(judge)
        verdict.simulated |= answer.simulated
        with context.transaction():
            verdict.save(update_fields=["summary", "summarised_by", "simulated"])


def _material(verdict: Verdict) -> dict[str, Any]:
    diff = ""
    if verdict.old and verdict.new:
        diff = diffs.unified(diffs.diff(snapshots.load(verdict.old).files, snapshots.load(verdict.new).files))
    unpassed = verdict.evidence.filter(
        side=Replay.Side.NEW, outcome__in=[Replay.Outcome.FAIL, Replay.Outcome.UNCERTAIN]
    )
    causes = Counter(unpassed.exclude(purpose=Replay.Purpose.BISECT).order_by("pk").values_list("cause", flat=True))
    moved = {
        f"{change['fact']} went from {change['old']} to {change['new']}."
        for found in drift.of_verdict(verdict)
        for change in found.changes
    }
    return {
        "decision": verdict.decision.lower(),
        "reason": one_line(verdict.reason, _LONGEST_LIST),
        "concerns": judge_prompts.clip([concern["reason"] for concern in verdict.concerns], _LONGEST_LIST),
        "diff": judge_prompts.clip([diff], _LONGEST_DIFF)[0],
        "failures": judge_prompts.clip([cause for cause, _ in causes.most_common(_FAILURES)], _LONGEST_LIST),
        "drift": judge_prompts.clip(sorted(moved), _LONGEST_LIST),
    }
