"""Commands that get traces in and out."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pawl.cli import folders
from pawl.cli.client import Client, given
from pawl.cli.output import Json, Name, Row, label, note, show, show_rows
from pawl.cli.rules import AskFirst, Criteria, Facts, Matchers, Must, MustNot, read_rules
from workspaces.text import plural

commands = typer.Typer()

Bless = Annotated[bool, typer.Option("--bless", help="Also make goldens.")]
Where = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only traces with this metadata.")]
Search = Annotated[str | None, typer.Option(help='Only traces with these words, "a phrase" or a prefix*.')]
Tools = Annotated[list[str] | None, typer.Option("--tool", help="Only traces that called it.")]
Day = Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="A day in UTC, which counts.")]


@commands.command("import")
def import_(
    name: Name,
    files: list[Path],
    bless: Bless = False,
    criteria: Criteria = None,
    matchers: Matchers = None,
    must: Must = None,
    must_not: MustNot = None,
    ask_first: AskFirst = None,
    facts: Facts = None,
    as_json: Json = False,
) -> None:
    """Import traces: OpenAI, OpenTelemetry GenAI, OpenInference, Langfuse, ATIF, Claude Code, Hermes or OpenClaw."""
    client, rules = Client.of(name), read_rules(criteria, matchers, must, must_not, ask_first, facts)
    job = client.upload(
        "imports/",
        [("files", file) for file in files],
        bless=bless,
        **{kind: json.dumps(items) for kind, items in rules.items()},
    )
    result = client.result(job)
    for kind, notes in (("Skipped", result["skipped"]), ("Warning:", result["warnings"])):
        for item in notes:
            line = f", line {item['line']}" if item["line"] else ""
            note(f"{kind} {item['file']}{line}: {item['reason']}")
    summary = f"Imported {plural(result['traces'], 'trace')} and blessed {result['goldens']}."
    show(result, as_json, f"{summary} {result['duplicates']} already there, {result['skipped_count']} skipped.")


@commands.command()
def record(
    name: Name,
    text: Annotated[str, typer.Option("--input", help="The user's message.")],
    files: Annotated[Path | None, typer.Option(metavar="FOLDER", help="The starting files, or an archive.")] = None,
    setup: Annotated[str, typer.Option(metavar="CMD", help="A command to run in them before the agent.")] = "",
    check: Annotated[str, typer.Option(metavar="CMD", help="A command to run after it, such as the tests.")] = "",
    bless: Bless = False,
    as_json: Json = False,
) -> None:
    """Run the agent once, and store the trace."""
    client = Client.of(name)
    folder = files and folders.upload(client, files)
    result = client.result(client.post("recordings/", input=text, bless=bless, folder=folder, setup=setup, check=check))
    for warning in result["warnings"]:
        note(f"Warning: {warning}")
    trace = client.get(f"traces/{result['trace']}/")
    answer = "\n".join([trace["messages"][-1]["content"] or "", *folder_lines(trace["folder"])])
    blessed = f", now golden {result['golden']}" if result["golden"] else ""
    show(result, as_json, f"Trace {result['trace']}{blessed}{label(result)}:\n{answer}")


@commands.command()
def traces(
    name: Name,
    where: Where = None,
    search: Search = None,
    tools: Tools = None,
    blessed: Annotated[bool | None, typer.Option("--blessed/--not-blessed", show_default=False)] = None,
    source: Annotated[str | None, typer.Option(help="imported, captured or recorded.")] = None,
    since: Day = None,
    until: Day = None,
    as_json: Json = False,
) -> None:
    """List or search traces. With --json, export them whole."""
    filters = given(
        {"where": where, "search": search, "tool": tools, "blessed": blessed, "source": source}
        | {"since": since, "until": until}
    )
    empty = "No trace matches." if filters else "No traces. `pawl import` and `pawl record` add some."
    show_rows(Client.of(name).rows("traces/", **filters), as_json, _trace_line, empty)


@commands.command()
def compare(name: Name, a: Path, b: Path, as_json: Json = False) -> None:
    """Compare the effects of two files of traces, paired in order. Nothing is stored."""
    rows = Client.of(name).upload("comparisons/", [("a", a), ("b", b)])
    show_rows(rows, as_json, lambda row: "same effects" if row["same_effects"] else f"B {row['cause']}", "")


def _trace_line(row: Row) -> str:
    return f"{row['id']:>6}  {'golden' if row['golden'] else '':<6}  {row['title']}{label(row)}"


def folder_lines(folder: Row | None) -> list[str]:
    if not folder:
        return []
    lines = [f"  effect     {change}" for change in folder["changes"]]
    if check := folder["check"]:
        lines.append(f"  check      {check['command']} exited with status {check['exit_code']}")
    return lines
