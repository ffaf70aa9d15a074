"""Scoring by the user's own eval, which writes dgm-runner's result file."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from evolution.scorers import eval_scripts
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.scorers.orders import Order, Outcome
from evolution.task import Task
from skills.files import Files, check_path
from workspaces.errors import Invalid
from workspaces.text import one_line, parse_json, storable

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting

USUAL = ("eval/run.sh", "eval/run.py", "eval/eval.sh", "eval/eval.py", "eval.sh", "eval.py")
_EXPLAINED = 5
_SHAPE = '{"results": [{"name": "…", "passed": true}]}'


class Command(Scorer):
    """Your own eval, run in a sandboxed checkout of the candidate, writes a result file."""

    command: str = Field("", max_length=10_000, description="A shell command. By default eval/run.sh or eval/run.py.")
    results: str = Field("results.json", description="Where in the checkout it writes its result file.")
    environment: bool = Field(False, description="Whether it runs the agent itself, through the model proxy.")
    seconds: float = Field(300, gt=0, le=86_400, description="For one task.")

    @field_validator("command")
    @classmethod
    def _readable(cls, command: str) -> str:
        try:
            eval_scripts.words_of(command)
        except ValueError:
            raise ValueError("has an open quote or a last backslash") from None
        return storable(command).strip()

    @field_validator("results")
    @classmethod
    def _inside(cls, results: str) -> str:
        return check_path(results.removeprefix("./"))

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        files = setting.main.files
        for script in eval_scripts.scripts_of(self._line(files), files):
            if script not in files:
                raise Invalid(f"The eval runs {script}, which is not on main. Add it, or mend the option command.")
            if setting.may_evolve(script):
                raise Invalid(
                    f"The eval runs {script}, which may evolve, so a candidate could rewrite its own grader. "
                    "Move it out of the evolvable layers, or list it under `protected` in manifest.yaml."
                )
        setting.require_sandbox()
        return {}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        given = {"id": task.id, "input": task.input, "target": task.target, "context": task.context}
        if not self.environment:
            given["output"] = kit.solve(task)
        outcome = kit.run(
            Order(
                ("sh", "-c", self._line(kit.main.files)),
                {path: file for path, file in kit.files.items() if path != self.results},
                self.results,
                self.seconds,
                stdin=json.dumps(given).encode() + b"\n",
                env={"PAWL_TASK_ID": task.id},
                solves=task.input if self.environment else None,
            )
        )
        try:
            evidence: dict[str, Any] = {"results": _counted(task, self._entries(outcome))}
        except Invalid as error:
            evidence = {"results": [], "problem": str(error)}
        return Attempt(kit.answer, kit.masked(evidence))

    def grade(self, task: Task, attempt: Attempt) -> Score:
        if not (results := attempt.evidence["results"]):
            return Score(0, attempt.evidence["problem"])
        failed = [entry for entry in results if not entry["passed"]]
        said = (f"{entry['name']} failed. {entry['verify_output']}".strip() for entry in failed[:_EXPLAINED])
        return Score(1 - len(failed) / len(results), "\n".join(said))

    def _line(self, main: Files) -> str:
        if self.command:
            return self.command
        if script := next((path for path in USUAL if path in main), None):
            program = "python3" if script.endswith(".py") else "bash" if b"bash" in main[script].data[:40] else "sh"
            return f"{program} {script}"
        raise Invalid("The command scorer needs an eval. Give it the option command, or add eval/run.sh to main.")

    def _entries(self, outcome: Outcome) -> list[dict[str, Any]]:
        if outcome.exceeded:  # What it had written by then may leave out the failures.
            raise Invalid(f"The eval went past its limit on {outcome.exceeded}.")
        if outcome.result is None:
            ending = f" It exited with status {outcome.exit_code}: {outcome.last_words}" if outcome.exit_code else ""
            raise Invalid(f"The eval's result file, {self.results}, is missing or stale, or too large.{ending}")
        try:
            whole = parse_json(outcome.result)
        except Invalid as error:
            raise Invalid(f"The eval's result file is {error}.") from None
        entries = whole.get("results") if isinstance(whole, dict) else None
        if not (entries and isinstance(entries, list) and all(map(_is_entry, entries))):
            raise Invalid(f"The eval's result file must look like {_SHAPE}.")
        return entries


def _is_entry(entry: Any) -> bool:
    return isinstance(entry, dict) and entry.get("passed") in (True, False)


def _counted(task: Task, entries: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    own = [entry for entry in entries if str(entry.get("name")) in (task.id, task.input)]
    return [
        {
            "name": one_line(str(entry.get("name") or "A check"), 200),
            "passed": bool(entry["passed"]),
            "verify_output": str(entry.get("verify_output") or "")[-2_000:] if place < _EXPLAINED else "",
        }
        for place, entry in enumerate(sorted(own or entries, key=lambda entry: bool(entry["passed"])))
    ]
