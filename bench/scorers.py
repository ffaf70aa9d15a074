"""The tests and sql scorers, beside the labels of public data sets and their canonical solutions."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

from bench import report
from bench.data import data_path, rows
from evolution import task_files
from evolution.scorers.sql import Sql
from evolution.scorers.unit_tests import Tests
from evolution.task import Task
from metrics.kit import Kit
from skills.files import File, Files

Verdict = tuple[str, bool, str]
"""A task's id, the label, and why the scorer failed the answer, if it did."""

_LEAST_AGREEMENT = 0.98


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Take every twentieth row.")
    step = 20 if parser.parse_args().quick else 1
    trials = {
        "HumanEval, canonical solutions": _canonical("code/humaneval.jsonl", step),
        "MBPP+, canonical solutions": _canonical("code/mbppplus.jsonl", step),
        "HumanEval, a model's solutions": _solutions(step),
        "Spider, five systems' queries": _queries(3 * step),
    }
    targets = []
    for name, trial in trials.items():
        verdicts = list(trial)
        wrong = [(task, failure or "passes") for task, label, failure in verdicts if label == bool(failure)]
        agreement = 1 - len(wrong) / len(verdicts)
        measured = f"{len(verdicts) - len(wrong):,} of {len(verdicts):,}"
        wanted = f"Agrees with {_LEAST_AGREEMENT:.0%} of the labels"
        targets.append(report.Target(name, wanted, measured, agreement >= _LEAST_AGREEMENT))
        if wrong:
            report.say(f"{name}, where the scorer differs:", report.table(["Task", "The scorer says"], wrong[:20]))
    return report.conclude(targets)


def _tasks(name: str, main: Files) -> dict[str, Task]:
    return {task.id: task for _, task in task_files.read(data_path(name).read_bytes(), main)}


def _canonical(name: str, step: int) -> Iterator[Verdict]:
    tasks = _tasks(name, {})
    for row in rows(name)[::step]:
        answer = f"```python\n{row['prompt']}{row['canonical_solution']}\n```"
        yield row["task_id"], True, Tests().failure_of(tasks[row["task_id"]], answer, Kit())


def _solutions(step: int) -> Iterator[Verdict]:
    tasks = _tasks("code/humaneval.jsonl", {})
    for row in rows("code/humaneval-codex.jsonl")[::step]:
        answer = f"{row['prompt']}    {row['output']}"
        yield row["task_id"], row["pass"], Tests(seconds=3).failure_of(tasks[row["task_id"]], answer, Kit())


def _queries(step: int) -> Iterator[Verdict]:
    ops = Kit({path.name: File(path.read_bytes()) for path in data_path("spider/db").iterdir()})
    tasks = _tasks("spider/tasks.jsonl", ops.files)
    for row in rows("spider/predictions.jsonl")[::step]:
        task = tasks[str(row["task_id"])]
        kit: Any = SimpleNamespace(solve=lambda _, row=row: row["output"], op_kit=lambda: nullcontext(ops), masked=str)
        yield task.id, row["pass"], Sql().grade(task, Sql().attempt(task, kit)).feedback


if __name__ == "__main__":
    sys.exit(main())
