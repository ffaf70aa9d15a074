"""A scorer and a strategy for Pawl, each a plain function."""

import re

from evolution.functions import Changes, scorer, strategy
from evolution.scorers import Score
from evolution.strategies.contract import Brief
from evolution.task import Task


@scorer
def number(task: Task, output: str, *, tolerance: float = 0.01) -> Score:
    """The last number in the answer is close to the target."""
    numbers = re.findall(r"-?\d+(?:\.\d+)?", output.replace(",", ""))
    if not numbers:
        return Score(0, "End the answer with a number.")
    if abs(float(numbers[-1]) - float(task.target)) > tolerance:
        return Score(0, "Work the number out step by step.")
    return Score(1)


@strategy
def notes(brief: Brief, *, path: str = "memory/notes.md") -> Changes:
    """Adds the scorer's feedback on each failure to a file of notes."""
    held = brief.parent.text(path).splitlines() if path in brief.parent.files else []
    lessons = [f"- {capsule.feedback}" for capsule in brief.shown if capsule.feedback and not capsule.passed]
    return {path: "\n".join(dict.fromkeys([*held, *lessons])) + "\n"} if lessons else {}
