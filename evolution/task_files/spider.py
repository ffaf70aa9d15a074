"""Rows of Spider, and of files like it. The agent is shown the schema of a database on main."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any

from metrics.tables import cell
from skills.files import Files
from workspaces.errors import Invalid

_ASK = "{}\n\nAnswer with one SQLite query on this database:\n\n{}"
_TABLES = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_'"


class Databases:
    """Main's SQLite files, by their names without the ending."""

    def __init__(self, main: Files) -> None:
        self._main = main
        self._found: dict[str, tuple[str, str]] = {}

    def find(self, name: str) -> tuple[str, str]:
        """Its path and its schema."""
        if name not in self._found:
            files = {f"{name}.{ending}" for ending in ("sqlite", "sqlite3", "db")}
            paths = sorted(path for path in self._main if PurePosixPath(path).name in files)
            if not paths:
                raise Invalid(f"needs the database {name:.100}.sqlite, which main lacks. Add it, in any folder.")
            if len({self._main[path].data for path in paths}) > 1:
                raise Invalid(f"could mean {' or '.join(paths[:3])}, which differ. Keep one on main.")
            self._found[name] = paths[0], _schema(paths[0], self._main[paths[0]].data)
        return self._found[name]


def adapted(row: Mapping[str, Any], databases: Databases) -> dict[str, Any] | None:
    """The row in Pawl's own columns, if it is one of these."""
    if "input" in row or not {"question", "db_id"} <= row.keys():
        return None
    # In Spider's own files, `sql` is the query's parse tree.
    query = next((row[key] for key in ("query", "gold_sql", "sql") if isinstance(row.get(key), str)), "")
    if not (cell(row, "question") and cell(row, "db_id") and query.strip()):
        raise Invalid("needs a question, a db_id and its right query, as query or gold_sql.")
    path, schema = databases.find(cell(row, "db_id"))
    return {**row, "input": _ASK.format(cell(row, "question"), schema), "target": query, "context": {"database": path}}


def _schema(path: str, data: bytes) -> str:
    """Only the catalogue is read here. Queries run in the sandbox."""
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.text_factory = lambda text: text.decode(errors="replace")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.deserialize(data[:18] + b"\1\1" + data[20:])  # A copy in memory cannot be in WAL mode.
            return "\n".join(f"{statement};" for (statement,) in connection.execute(_TABLES))
    except sqlite3.Error as error:
        raise Invalid(f"needs {path}, which is not a readable SQLite database ({error}).") from None
