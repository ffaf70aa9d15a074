"""Commands for drift, re-blessing and look-ups."""

import sys
from typing import Annotated

import typer

from pawl.cli.client import Client, given, segment
from pawl.cli.output import Json, Name, Row, label, note, show, show_rows
from workspaces.errors import Invalid

commands = typer.Typer()


@commands.command()
def drift(name: Name, as_json: Json = False) -> None:
    """List the goldens that the world has moved away from."""
    show_rows(Client.of(name).rows("drift/"), as_json, _drift_lines, "No golden has drifted.")


@commands.command()
def rebless(
    name: Name,
    drifts: Annotated[list[int] | None, typer.Argument(help="As `pawl drift` numbers them.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every open drift.")] = False,
    as_json: Json = False,
) -> None:
    """Make drifted replays their goldens' next versions."""
    done = Client.of(name).post("reblessings/", drifts=drifts, all=every)
    lines = [f"Golden {row['golden']} is at version {row['version']}: {row['name']}" for row in done["goldens"]]
    show(done, as_json, "\n".join(lines))
    for row in done["refused"]:
        note(f"Golden {row['golden']} stays as it was. {row['reason']}")


@commands.command()
def lookups(
    name: Name,
    duty: Annotated[str | None, typer.Argument(help="tools, for live reads, or facts.")] = None,
    kind: Annotated[str | None, typer.Argument(help="url, command, tavily, or none to remove it.")] = None,
    target: Annotated[str | None, typer.Argument(help="The URL, or the command line in quotes.")] = None,
    host: Annotated[list[str] | None, typer.Option(help="A HOST[:PORT] that the command may reach.")] = None,
    key_stdin: Annotated[bool, typer.Option("--key-stdin", help="Read the key from standard input.")] = False,
    as_json: Json = False,
) -> None:
    """List where Pawl asks about the world as it is today, or set that."""
    client, path = Client.of(name), f"lookups/{segment(duty or '')}/"
    if (duty or host or key_stdin) and not kind:
        raise Invalid(f"Name the duty and the kind: pawl lookups {name} facts url URL")
    if kind == "none":
        client.send("DELETE", path)
    elif kind:
        key = sys.stdin.read().strip() if key_stdin else None
        client.send("PUT", path, json=given({"kind": kind, "target": target, "hosts": host, "key": key}))
    show_rows(client.get("lookups/"), as_json, _lookup_line, "No look-up is set.")


def _drift_lines(row: Row) -> str:
    waiting = "" if row["can_rebless"] else " (seen only in an edit that is not merged)"
    changes = (
        f"  {change['fact']}: {change['old']} -> {change['new']} ({change['source']})" for change in row["changes"]
    )
    heading = f"Drift {row['id']}, golden {row['golden']}{label(row)}: {row['name']}{waiting}"
    return "\n".join([heading, *changes, f"  {row['ruling']}"])


def _lookup_line(row: Row) -> str:
    hosts = f", reaching {', '.join(row['hosts'])}" if row["hosts"] else ""
    key = ", with a key" if row["has_key"] else ""
    return f"{row['duty']:<6} {row['kind']} {row['target']}".rstrip() + hosts + key
