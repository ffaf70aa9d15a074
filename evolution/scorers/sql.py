"""Scoring a query by its result. sqlglot is slow to import, so the sql pack is loaded only to run one."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from evolution.scorers.checking import no_target, refuse
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import Task
from metrics.execution.tables import Table
from metrics.ops import CannotTell, Fault
from metrics.outputs import Output
from workspaces.errors import Invalid
from workspaces.text import one_line, plural

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting
    from metrics.kit import Kit as OpKit
    from metrics.packs.sql.reading import Query

_KEPT = ("width", "height", "values", "values_in_order")


class Sql(Scorer):
    """The answer's query gives the same result as the target's, and in the same order if that has ORDER BY."""

    database: str = Field("", description="For tasks with no context.database. By default, main's only SQLite file.")

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        from metrics.packs.sql import databases

        with setting.op_kit() as kit:
            refuse(tasks, lambda task: no_target(task, "the right query") or self._unfit(task, kit))
            names = {task.id: self._database(task, kit) for task in tasks}
            if set(names.values()) - set(kit.connections):
                setting.require_sandbox()
            try:
                tables = databases.results([(names[task.id], self._gold(task, kit).text) for task in tasks], kit)
            except Fault as error:
                raise Invalid(str(error)) from None
            errors = {task.id: table.error for task, table in zip(tasks, tables, strict=True)}
            refuse(tasks, lambda task: errors[task.id] and f"The target fails on its database: {errors[task.id]}.")
            servers = sorted(set(names.values()) & set(kit.connections))
            return {f"database {name}": databases.identity(_output(name, ""), kit) for name in servers}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        from metrics.packs.sql import databases

        answer = kit.solve(task)
        with kit.op_kit() as ops:
            name, gold = self._database(task, ops), self._gold(task, ops)
            if isinstance(query := _query(name, answer, ops), str):
                return Attempt(answer, {"problem": f"The answer {query}."})
            expected, got = databases.results([(name, gold.text), (name, query.text)], ops)
        if expected.error:
            raise Fault(f"The target of task {task.id} fails on its database.")
        if got.error:
            return Attempt(answer, {"problem": kit.masked(f"The query fails: {one_line(got.error, 300)}.")})
        is_ordered = bool(gold.tree.unnest().args.get("order"))
        return Attempt(answer, {"expected": _summary(expected), "got": _summary(got), "ordered": is_ordered})

    def grade(self, task: Task, attempt: Attempt) -> Score:
        if problem := attempt.evidence.get("problem"):
            return Score(0, problem)
        expected, got = Table(**attempt.evidence["expected"]), Table(**attempt.evidence["got"])
        if (got.width, got.height) != (expected.width, expected.height):
            return Score(0, f"The query gives {_size(got)}, and the right result has {_size(expected)}.")
        if got.values != expected.values:
            return Score(0, f"The query gives {_size(got)}, as it should, but other values.")
        if attempt.evidence["ordered"] and got.values_in_order != expected.values_in_order:
            return Score(0, "The query gives the right rows in the wrong order.")
        return Score(1)

    def _database(self, task: Task, kit: "OpKit") -> str:
        if named := str(task.context.get("database") or self.database).strip():
            return named
        found = [path for path, file in kit.files.items() if file.data.startswith(b"SQLite format 3\0")]
        return found[0] if len(found) == 1 else ""

    def _unfit(self, task: Task, kit: "OpKit") -> str | None:
        if not (name := self._database(task, kit)):
            return "Name a SQLite file on main as context.database, or as the option database."
        if name not in kit.connections and posixpath.normpath(name) not in kit.files:
            shown = "An address" if "://" in name else repr(name[:120])
            return f"{shown} is neither a file on main nor a connection's name. Add the SQLite file to the workspace."
        query = _query(name, task.target, kit)
        return f"The target {query}." if isinstance(query, str) else None

    def _gold(self, task: Task, kit: "OpKit") -> "Query":
        if isinstance(query := _query(self._database(task, kit), task.target, kit), str):
            raise Fault(f"The target of task {task.id} is not a query.")
        return query


def _output(database: str, text: str) -> Output:
    return Output("", "", "", text, {"database": database})


def _query(database: str, text: str, kit: "OpKit") -> "Query | str":
    """The query in the text, or a predicate on why there is none."""
    from metrics.packs.sql.reading import Unread, reading_of

    try:
        query = reading_of(_output(database, text), kit)
    except CannotTell:
        return "is too long or too intricate to read"
    if isinstance(query, Unread):
        return f"does not parse as SQL: {one_line(query.problem, 200)}"
    return query if query.reads_only else "is not a single query that only reads"


def _summary(table: Table) -> dict[str, Any]:
    return {name: getattr(table, name) for name in _KEPT}


def _size(table: Table) -> str:
    return f"{plural(table.height, 'row')} of {plural(table.width, 'column')}"
