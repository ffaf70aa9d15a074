"""Scoring by an evolved metric."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import GOLDEN, Task
from metrics.outputs import Output

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting

_ANSWERS = ("tests", "inputs", "reference", "tolerance", GOLDEN)
"""Keys of a task's context that no op may see."""


class Metric(Scorer):
    """An evolved metric passes the output. An abstention is no pass."""

    metric: int | None = Field(None, ge=1, lt=2**63, description="Its id. By default, the newest.")
    version: int | None = Field(None, ge=1, lt=2**31, description="By default, its newest.")

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        return {"metric": setting.metric_digest()}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        answer = kit.solve(task)
        is_trace = kit.metric is not None and kit.metric.metric.pack == "trace"
        return self.reexamine(task, Attempt(answer, {"messages": kit.transcript} if is_trace else {}), kit)

    def reexamine(self, task: Task, attempt: Attempt, kit: "Kit") -> Attempt:
        """The attempt as the kit's version of the metric grades it, with no new rollout."""
        verdict, reasons = kit.examine(output_of(task, attempt))
        found = {"verdict": verdict, "reasons": reasons, "version": kit.metric and kit.metric.number}
        return replace(attempt, evidence={**attempt.evidence, **found})

    def grade(self, task: Task, attempt: Attempt) -> Score:
        verdict, reasons = attempt.evidence["verdict"], attempt.evidence["reasons"]
        if verdict == "pass":
            return Score(1)
        opening = "The metric fails it." if verdict == "fail" else "The metric could not tell, which is no pass."
        return Score(0, " ".join([opening, *reasons]))


def output_of(task: Task, attempt: Attempt) -> Output:
    """What a metric is shown. Its id follows from its content."""
    context = {key: value for key, value in task.context.items() if key not in _ANSWERS}
    output = Output("", task.id, task.input, attempt.evidence.get("messages", attempt.output), context)
    return replace(output, id=output.digest[:16])
