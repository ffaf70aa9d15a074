"""Scoring a Python program by tests that its author never sees."""

import ast
import json
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from pydantic import Field

from evolution.scorers.checking import refuse
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import Task
from metrics.digests import digest_of
from metrics.ops import CannotTell, Fault
from runtime.sandbox.contract import MIB
from workspaces.text import one_line

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting
    from metrics.kit import Kit as OpKit

REFERENCE_SECONDS = 2
"""A reference solution is put to no more inputs after this much processor time."""
MEMORY_BYTES = 1024 * MIB

_HARNESS = files("evolution.scorers.inside").joinpath("harness.py").read_text(encoding="utf-8")


class Tests(Scorer):
    """The answer's Python program passes the task's hidden tests, in the sandbox."""

    seconds: int = Field(10, ge=1, le=120, description="Of processor time, for one task's tests.")

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        refuse(tasks, _untestable)
        setting.require_sandbox()
        return {"harness": digest_of(_HARNESS)}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        answer = kit.solve(task)
        with kit.op_kit() as ops:
            return Attempt(answer, {"failure": kit.masked(self.failure_of(task, answer, ops))})

    def grade(self, task: Task, attempt: Attempt) -> Score:
        failure = attempt.evidence["failure"]
        return Score(0, f"The program {failure}.") if failure else Score(1)

    def failure_of(self, task: Task, answer: str, kit: "OpKit") -> str:
        """How the answer's program fails, as a predicate that gives no test away. Empty if it passes."""
        from metrics.packs.code import reading  # The pack is slow to import.

        prompt = str(task.context.get("prompt") or "")
        try:
            program = reading.read(prompt or task.input, answer)
        except CannotTell:
            return "is too long"
        if isinstance(program, SyntaxError):
            return f"does not parse: {one_line(program.msg, 200)}"
        outcome = self._run({"program": program.source, "prompt": prompt, **_trials(task)}, kit)
        if "broken" in outcome:
            raise Fault(f"Task {task.id} cannot be scored: {outcome['broken']}.")
        line = program.line(outcome.get("line", 0))
        return one_line(outcome["failure"] + (f" at `{line}`" if line else ""), 500)

    def _run(self, job: dict[str, Any], kit: "OpKit") -> dict[str, Any]:
        from metrics.execution.batches import Bounds, perform

        seal, seconds = secrets.token_hex(16), self.seconds + REFERENCE_SECONDS * bool(job["inputs"])
        order = json.dumps({**job, "seal": seal, "reference_seconds": REFERENCE_SECONDS})
        script = {"source": _HARNESS, "steps": [(f"run({order!r})", seconds)], "seconds": seconds}
        [report] = perform("python_worker", [script], Bounds(seconds + 2, 6 * seconds, MEMORY_BYTES), kit)
        if not report.values or "error" in report.values[0]:
            raise Fault("The test harness did not start in the sandbox. Check it with `pawl doctor`.")
        last = report.values[-1]
        with suppress(ValueError, SyntaxError, TypeError, KeyError):
            outcome = json.loads(ast.literal_eval(last["value"])) if seal in last["value"] else None
            if outcome and not report.cut_short:
                return dict(outcome)
        early = "runs out of time" if last.get("error") == "OutOfTime" else "ends before its tests do"
        return {"failure": report.cut_short or early}


def _trials(task: Task) -> dict[str, Any]:
    context = task.context
    tests = context.get("tests") or context.get("test") or ("" if context.get("reference") else task.target)
    return {
        "tests": "\n".join(map(str, tests)) if isinstance(tests, list) else str(tests),
        "entry_point": str(context.get("entry_point") or ""),
        "reference": str(context.get("reference") or ""),
        "inputs": context.get("inputs") or [],
        "tolerance": context.get("tolerance") or 0,
    }


def _untestable(task: Task) -> str | None:
    from metrics.packs.code.reading import parse

    trials = _trials(task)
    tests, reference = parse(trials["tests"]), parse(trials["reference"])
    if isinstance(tests, SyntaxError) or isinstance(reference, SyntaxError):
        return "The tests are not valid Python. Give asserts or test functions, as the target or as context.tests."
    if trials["inputs"]:
        is_whole = reference.body and trials["entry_point"] and isinstance(trials["tolerance"], int | float)
        is_listed = isinstance(trials["inputs"], list) and all(isinstance(each, list) for each in trials["inputs"])
        return None if is_whole and is_listed else "context.inputs lists arguments, for a reference and an entry_point."
    if any(isinstance(node, ast.FunctionDef) and _needs_fixtures(node) for node in tests.body):
        return "A test function takes arguments. Write it with none: there are no fixtures."
    if not _can_fail(tests, trials["entry_point"]):
        return (
            "No test would run. Give asserts or test functions, as the target or as context.tests; "
            "check(candidate) needs context.entry_point too."
        )
    return None


def _needs_fixtures(function: ast.FunctionDef) -> bool:
    return function.name.startswith("test") and len(function.args.args) > len(function.args.defaults)


def _can_fail(tests: ast.Module, entry: str) -> bool:
    """Whether an assertion stands where it will be reached. Otherwise every program would pass."""
    used = {node.id for node in ast.walk(tests) if isinstance(node, ast.Name)} | ({"check"} if entry else set())
    for statement in tests.body:
        if isinstance(statement, ast.FunctionDef) and not (statement.name.startswith("test") or statement.name in used):
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Assert | ast.Raise) or getattr(node, "attr", "").startswith(("assert", "raises")):
                return True
    return False
