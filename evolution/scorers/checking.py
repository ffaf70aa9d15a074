"""Refusing at preflight the tasks that a scorer could not score."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from evolution.task import Task
from workspaces.errors import Invalid
from workspaces.text import one_line, plural

_NAMED = 5


def refuse(tasks: Sequence[Task], problem: Callable[[Task], str | None]) -> None:
    """`problem` gives a sentence on what a task lacks and what to do, or nothing."""
    found: defaultdict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        if sentence := problem(task):
            found[sentence].append(task)
    if not found:
        return
    sentence, faulty = max(found.items(), key=lambda each: len(each[1]))
    named = ", ".join(f"{task.id} (“{one_line(task.input, 30)}”)" for task in faulty[:_NAMED])
    more = f" and {len(faulty) - _NAMED:,} more" if len(faulty) > _NAMED else ""
    others = sum(map(len, found.values())) - len(faulty)
    rest = f" {plural(others, 'other task')} cannot be scored either." if others else ""
    raise Invalid(f"{plural(len(faulty), 'task')} cannot be scored: {named}{more}. {sentence}{rest}")


def no_target(task: Task, meaning: str) -> str | None:
    return None if task.target else f"Give each a target column, with {meaning}."
