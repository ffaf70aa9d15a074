"""Scoring by a model's reading of a rubric."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import Task
from metrics.digests import digest_of
from runtime.judge_prompts import Question, clip, meddling
from workspaces.errors import PawlError
from workspaces.text import one_line

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting

SHOWN_CHARACTERS = 30_000

_QUESTION = Question(
    "rubric",
    files(__package__).joinpath("judge.txt").read_text(encoding="utf-8"),
    {"reason": {"type": "string"}, "meets": {"type": "string", "enum": ["yes", "no"]}},
)


class Judge(Scorer):
    """The check model finds that the answer meets a rubric, and agrees with the target if there is one."""

    roles: ClassVar[tuple[str, ...]] = ("check",)

    rubric: str = Field(
        "It does all that the task asks, and is correct.",
        min_length=1,
        max_length=10_000,
        description="What a good answer does. A task's context.rubric takes its place.",
    )

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        return {"judge": digest_of([setting.require_judge(), _QUESTION.instructions])}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        answer = kit.solve(task)
        if _obstacle(task, answer):
            return Attempt(answer)
        texts = [str(task.context.get("rubric") or self.rubric), task.input, task.target, answer]
        material = dict(zip(("rubric", "task", "reference", "answer"), clip(texts, SHOWN_CHARACTERS), strict=True))
        match kit.judge(_QUESTION.about(material)).data:
            case {"meets": "yes" | "no" as meets, "reason": str(reason)}:
                return Attempt(answer, {"meets": meets, "reason": kit.masked(one_line(reason, 1_000))})
        raise PawlError("The judge's reply could not be read.")

    def grade(self, task: Task, attempt: Attempt) -> Score:
        if obstacle := _obstacle(task, attempt.output):
            return Score(0, obstacle)
        if attempt.evidence["meets"] == "yes":
            return Score(1)
        return Score(0, attempt.evidence["reason"] or "The judge found that it does not meet the rubric.")


def _obstacle(task: Task, answer: str) -> str:
    """Why the answer fails with no judge asked."""
    if said := meddling([answer], trusted=[task.input, task.target]):
        return f"The answer addresses the judge (“{said}”). Answer the task alone."
    return "" if answer.strip() else "The answer is empty."
