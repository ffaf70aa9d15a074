"""Commands for task sets."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pawl.cli.client import Client
from pawl.cli.output import Json, Name, Row, show, show_rows
from workspaces.errors import Invalid

commands = typer.Typer()


@commands.command()
def tasks(
    name: Name,
    source: Annotated[
        str | None, typer.Argument(metavar="[TASKS]", help="A file, a set's number, `traces` or `goldens`.")
    ] = None,
    rows: Annotated[bool, typer.Option("--rows", help="List the set's tasks.")] = False,
    split: Annotated[str | None, typer.Option(help="List only those of train, dev or locked.")] = None,
    where: Annotated[list[str] | None, typer.Option(help="Only traces with this KEY=VALUE in their metadata.")] = None,
    search: Annotated[str | None, typer.Option(help="Only traces with these words.")] = None,
    as_json: Json = False,
) -> None:
    """List the task sets, or make or show one."""
    client = Client.of(name)
    if (where or search) and source != "traces":
        raise Invalid(f"--where and --search choose among traces: pawl tasks {name} traces --search WORDS")
    if source is None:
        if rows or split:
            raise Invalid(f"Name the set whose tasks to list: pawl tasks {name} 1 --rows")
        show_rows(client.rows("task-sets/"), as_json, _set_line, f"No task set yet. Run: pawl tasks {name} FILE")
        return
    filters = {"traces": True, "where": where, "search": search}
    found = client.post("task-sets/", **filters) if where or search else task_set_of(client, source)
    if rows or split:
        show_rows(client.rows(f"task-sets/{found['id']}/tasks/", split=split), as_json, _task_line, "It has none.")
    else:
        show(found, as_json, _set_line(found))


def task_set_of(client: Client, given: str) -> dict[str, Any]:
    """The set that a file's path, a set's id, `traces` or `goldens` stands for. A file of such a name comes first."""
    path = Path(given)
    if path.exists() and not path.is_dir():
        return dict(client.upload("task-sets/", [("file", path)]))
    if given in ("traces", "goldens"):
        return dict(client.post("task-sets/", **{given: True}))
    if given.isascii() and given.isdecimal():
        return dict(client.get(f"task-sets/{given}/"))
    raise Invalid(f"{given!r} is not a file. Give a file of tasks, a task set's number, `traces` or `goldens`.")


def _set_line(row: Row) -> str:
    return f"Task set {row['id']}, {row['name']}: {row['train']:,} train, {row['dev']:,} dev, {row['locked']:,} locked"


def _task_line(row: Row) -> str:
    return f"{row['split']:<7}{row['id']:<16} {' '.join(row['input'].split())[:90]}"
