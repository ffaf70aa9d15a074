"""Scoring by the gate's own grading of a replay."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from evolution.scorers.checking import refuse
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import GOLDEN, Task

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting


class Goldens(Scorer):
    """A replay of the task's golden passes, as the gate would grade it."""

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        current = setting.golden_versions()

        def problem(task: Task) -> str | None:
            if not isinstance(version := task.context.get(GOLDEN), int):
                return "The goldens scorer takes only tasks made from goldens. Give `goldens` in place of a file."
            return None if version in current else "The golden has changed or retired. Make the set from goldens again."

        refuse(tasks, problem)
        return {}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        outcome, cause = kit.replay(task.context[GOLDEN])
        return Attempt(kit.answer, {"outcome": outcome, "cause": cause})

    def grade(self, task: Task, attempt: Attempt) -> Score:
        if attempt.evidence["outcome"] == "pass":
            return Score(1)
        return Score(0, attempt.evidence["cause"] or "The replay did not pass.")
