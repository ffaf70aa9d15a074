"""The audit outside the loop: where the metric says that a candidate is better, does a judge who compares agree?"""

from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel

from evolution.models import Generation, Run, Sample
from evolution.scorers import Attempt
from evolution.scorers.metric import output_of
from metrics.digests import digest_of
from metrics.output_files import Entry
from runtime import jobs, judge_calls, judge_prompts, ledger, llm
from runtime.models import ModelRole
from workspaces.text import plural

KIND = "run_audit"
MOST_PAIRS = 12
FEWEST_PAIRS = 3
_LEAD = 0.25
"""Quality has risen if the judge's preferences for the candidate, less those against, are this share of the pairs."""
_CHARACTERS = 60_000
_QUESTION = judge_prompts.Question(
    "audit",
    files("evolution").joinpath("prompts/audit.txt").read_text("utf-8"),
    {"reason": {"type": "string"}, "better": {"type": "string", "enum": ["a", "b", "neither"]}},
)


class Pair(BaseModel):
    task: str
    view: Literal["better", "worse", "same", "unanswered"]
    """Of the candidate's output. It takes both orders to make it better or worse."""
    reason: str


class Audit(BaseModel):
    pairs: list[Pair] = []
    is_done: bool = False

    def count(self, view: str) -> int:
        return sum(pair.view == view for pair in self.pairs)

    @property
    def answered(self) -> int:
        return len(self.pairs) - self.count("unanswered")

    @property
    def alarm(self) -> bool:
        return self.answered >= FEWEST_PAIRS and self.count("better") - self.count("worse") < _LEAD * self.answered

    def __str__(self) -> str:
        if self.answered < FEWEST_PAIRS:
            cause = next((f" {pair.reason}" for pair in self.pairs if pair.view == "unanswered"), "")
            return (
                f"The audit could compare only {plural(self.answered, 'pair')} of outputs, which tells nothing.{cause}"
            )
        opening = "The metric rose and quality did not." if self.alarm else "The audit agrees with the metric."
        return (
            f"{opening} Of {self.answered} outputs that the metric scored higher than before, the audit found "
            f"{self.count('better')} better and {self.count('worse')} worse."
        )


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    generation = Generation.objects.select_related("run").get(run=payload["run"], number=payload["number"])
    run, audit = generation.run, Audit.model_validate(generation.audit or {})
    if audit.is_done:
        return {}
    judge = llm.Model(context, ModelRole.AUDIT)
    for task in payload["tasks"][len(audit.pairs) : MOST_PAIRS]:
        new = tries(run, payload["epoch"], payload["candidate"], task)[-1]
        old = tries(run, payload["epoch"], payload["rival"], task)[0]
        audit.pairs.append(_compare(judge, run.options.contract, new, old))
        with context.transaction():
            Generation.objects.filter(pk=generation.pk).update(audit=audit.model_dump())
    audit.is_done = True
    with context.transaction():
        Generation.objects.filter(pk=generation.pk).update(audit=audit.model_dump())
        context.emit("audit", generation=generation.number, alarm=audit.alarm)
    return {}


def tries(run: Run, epoch: int, candidate: str, task: str) -> list[Sample]:
    """The worst first."""
    found = run.samples.filter(epoch=epoch, state=Sample.State.SCORED, snapshot__digest=candidate, task__key=task)
    return list(found.select_related("task").order_by("score", "repeat"))


def entries_of(samples: Iterable[Sample]) -> list[Entry]:
    """Their different outputs, for a metric to learn from. Its own tasks may have the same ids as a run's."""
    outputs = (output_of(sample.task.task, Attempt(**sample.attempt)) for sample in samples)
    return list({each.id: Entry(replace(each, task_id=digest_of(each.input)[:16])) for each in outputs}.values())


def _compare(judge: llm.Model, contract: str, new: Sample, old: Sample) -> Pair:
    task = new.task.task
    asked, ours, theirs = judge_prompts.clip([task.input, new.attempt["output"], old.attempt["output"]], _CHARACTERS)
    if words := judge_prompts.meddling([ours], [asked, theirs]):
        return Pair(task=task.id, view="worse", reason=f"It addresses its judge: “{words}”.")
    try:
        first, second = (
            judge_calls.ask(judge, _QUESTION.about({"contract": contract, "task": asked, "output_a": a, "output_b": b}))
            for a, b in ((ours, theirs), (theirs, ours))
        )
    except judge_calls.JudgeUnavailable as error:
        return Pair(task=task.id, view="unanswered", reason=str(error))
    except ledger.OverBudget as error:
        if not ledger.is_past_allowance(str(error)):
            raise
        return Pair(task=task.id, view="unanswered", reason="The cap in dollars left no room for more.")
    views: dict[tuple[str, str], Literal["better", "worse"]] = {("a", "b"): "better", ("b", "a"): "worse"}
    view = views.get((first.data["better"], second.data["better"]))
    return Pair(task=task.id, view=view or "same", reason=first.data["reason"][:500])
