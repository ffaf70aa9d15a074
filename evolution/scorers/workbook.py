"""Scoring work on a spreadsheet by the cells that it leaves."""

import posixpath
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from evolution.scorers import cells
from evolution.scorers.cells import Cell
from evolution.scorers.checking import no_target, refuse
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.scorers.orders import Order
from evolution.task import Task
from skills.files import File, Files
from workspaces.errors import Invalid, PawlError
from workspaces.text import one_line, parse_json, plural

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting

PROGRAM_SECONDS = 120
_SHOWN_CELLS = 200
_NAMED = 5
_START = "import openpyxl, sys; print('ready', flush=True); exec(sys.stdin.buffer.read(), {'__name__': '__main__'})"
_IN_FOLDER = "Save the result as {}, in your working folder."
_BY_PROGRAM = "Reply with a Python program, in one code block, that uses openpyxl and saves the result as {}."


class Workbook(Scorer):
    """The workbook that the agent leaves has the same cells as the target: a workbook on main, or cells as JSON."""

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        def problem(task: Task) -> str | None:
            try:
                for start in _start(task, setting.main.files).values():
                    _read(start.data, "context.workbook")
                if not _expected(task, setting.main.files, "Sheet")[0]:
                    return "The target has no cells to compare. Look at context.cells."
            except Invalid as error:
                return str(error)
            return None

        refuse(tasks, lambda task: no_target(task, "the path of the right workbook on main") or problem(task))
        setting.require_sandbox()
        return {}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        try:
            sheets, got = _read(_work(task, kit), "The result")
        except _Unusable as error:
            return Attempt(kit.answer, {"problem": kit.masked(str(error))})
        expected, counts = _expected(task, kit.main.files, next(iter(sheets), ""))
        compared = sorted({*expected, *filter(counts, got)})
        rows = ([cells.name_of(cell), expected.get(cell, ""), got.get(cell, "")] for cell in compared)
        # A target's values were masked when it was stored, so only masked values can be compared.
        wrong = [row for row in kit.masked([row for row in rows if row[1] != row[2]]) if row[1] != row[2]]
        first = [[one_line(text, 100) for text in row] for row in wrong[:_NAMED]]
        return Attempt(kit.answer, {"compared": len(compared), "wrong": len(wrong), "first": first})

    def grade(self, task: Task, attempt: Attempt) -> Score:
        evidence = attempt.evidence
        if problem := evidence.get("problem"):
            return Score(0, problem)
        if not evidence["wrong"]:
            return Score(1)
        said = [f"{name} holds “{got}” and should hold “{right}”." for name, right, got in evidence["first"]]
        if any(got.startswith("=") for _, _, got in evidence["first"]):
            said.append("Formulas are not calculated, so write their values.")
        return Score(0, " ".join([f"Wrong in {evidence['wrong']:,} of {plural(evidence['compared'], 'cell')}.", *said]))


class _Unusable(Invalid):
    """There is no workbook to compare."""


def _work(task: Task, kit: "Kit") -> bytes:
    start = _start(task, kit.main.files)
    name = next(iter(start), "result.xlsx")
    told = [task.input, *([_preview(name, start[name].data)] if start else [])]
    if not kit.has_folder:
        answer = kit.solve(replace(task, input="\n\n".join([*told, _BY_PROGRAM.format(name)])))
        return _by_program(answer, start, name, kit)
    shelf = posixpath.normpath(task.target).rpartition("/")[0].partition("/")[0]
    answers = [path for path in kit.files if _is_workbook(path) and path.rpartition("/")[0].partition("/")[0] == shelf]
    asked = replace(task, input="\n\n".join([*told, _IN_FOLDER.format(name)]))
    written = kit.solve_in_folder(asked, start, () if task.target.startswith("{") else answers)
    if name not in written:
        raise _Unusable(f"The agent did not save {name} in its working folder.")
    return written[name]


def _by_program(answer: str, start: Files, name: str, kit: "Kit") -> bytes:
    from metrics.packs.common.words import fenced  # The pack is slow to import.

    code = (fenced(answer, ("python", "py", "python3")) or [answer])[-1].encode(errors="replace")
    outcome = kit.run(Order((sys.executable, "-c", _START), start, name, PROGRAM_SECONDS, stdin=code))
    if not outcome.stdout.startswith(b"ready\n"):
        raise PawlError(f"Python with openpyxl did not start in the sandbox: {outcome.last_words}")
    if outcome.exceeded:
        raise _Unusable(f"The program went past its limit on {outcome.exceeded}.")
    if outcome.exit_code:
        raise _Unusable(f"The program failed: {outcome.last_words}")
    if outcome.result is None:
        raise _Unusable(f"The program did not save {name}.")
    return outcome.result


def _start(task: Task, main: Files) -> dict[str, File]:
    path = str(task.context.get("workbook") or "")
    return {posixpath.basename(path): _file(path, main)} if path else {}


def _expected(task: Task, main: Files, first_sheet: str) -> tuple[dict[Cell, str], Callable[[Cell], bool]]:
    """The right cells, and a test of whether another cell counts, and so should be empty."""
    if not task.target.startswith("{"):
        sheets, right = _read(_file(task.target, main).data, "The target")
        counts = cells.within(str(task.context.get("cells") or "").strip(), next(iter(sheets), ""))
        return {cell: text for cell, text in right.items() if counts(cell)}, counts
    try:
        given = parse_json(task.target)
    except Invalid as error:
        raise Invalid(f"The target is {error}.") from None
    listed = {}
    for name, value in given.items():
        boxes = list(cells.ranges(name, first_sheet))
        if len(boxes) != 1 or boxes[0][1:3] != boxes[0][3:]:
            raise Invalid('Name one cell in each key of the target, like {"Totals!B2": 5}.')
        listed[boxes[0][:3]] = cells.plain(value)
    return listed, listed.__contains__


def _file(path: str, main: Files) -> File:
    if file := main.get(posixpath.normpath(path)):
        return file
    raise Invalid(f"{path[:120]!r} is not a file on main. Add the workbook to the workspace.")


def _read(data: bytes, subject: str) -> tuple[list[str], dict[Cell, str]]:
    try:
        return cells.read(data)
    except Invalid as error:
        raise _Unusable(f"{subject} {error}.") from None


def _is_workbook(path: str) -> bool:
    return path.lower().endswith((".xlsx", ".xlsm"))


def _preview(name: str, data: bytes) -> str:
    sheets, held = cells.read(data)
    lines = [f"The workbook is the file {name}."]
    for sheet in sheets[:20]:
        own = [cell for cell in held if cell[0] == sheet]
        lines.append(f"Its sheet {sheet} has {plural(own[-1][1] if own else 0, 'row')}. The first cells:")
        shown = own[: _SHOWN_CELLS // len(sheets[:20])]
        lines += [f"{cells.name_of(cell).rpartition('!')[2]}: {one_line(held[cell], 100)}" for cell in shown]
    return "\n".join(lines)
