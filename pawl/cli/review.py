"""Commands that aid review: what needs a person, comments, traces worth blessing, and trends."""

from typing import Annotated

import typer

from pawl.cli.client import Client
from pawl.cli.edits import Number, comment_line
from pawl.cli.output import Json, Name, Row, label, show, show_rows

commands = typer.Typer()


@commands.command()
def inbox(as_json: Json = False) -> None:
    """List what needs you in all your workspaces: alarms, held edits, drift, failed jobs and budgets."""
    client = Client()

    def line(need: Row) -> str:
        return f"{need['kind']:<7} {need['workspace']}: {need['message']}{label(need)} {client.url}{need['page']}"

    show_rows(client.get("attention/")["needs"], as_json, line, "Nothing needs you.")


@commands.command()
def comment(
    name: Name,
    number: Number,
    text: Annotated[str | None, typer.Argument(help="Without it, the comments are listed.")] = None,
    delete: Annotated[int | None, typer.Option(metavar="ID", help="Delete a comment of yours.")] = None,
    as_json: Json = False,
) -> None:
    """Comment on an edit, or read its comments."""
    client, route = Client.of(name), f"edits/{number}/comments/"
    if delete is not None:
        client.send("DELETE", f"{route}{delete}/")
    if text is None:
        show_rows(client.rows(route), as_json, comment_line, f"No comments. Add one: pawl comment {name} {number} TEXT")
    else:
        added = client.post(route, text=text)
        show(added, as_json, comment_line(added))


@commands.command()
def suggest(name: Name, limit: int = 10, as_json: Json = False) -> None:
    """List the traces that would add the most coverage if blessed, and why."""
    rows = Client.of(name).get("suggestions/", limit=limit)
    show_rows(rows, as_json, _suggestion_line, "No trace was found that would cover more than the goldens do.")


@commands.command()
def trends(name: Name, days: int = 30, as_json: Json = False) -> None:
    """Show main's pass rate, edits and cost for each day."""
    show_rows(Client.of(name).get("trends/", days=days), as_json, _day_line, "")


def _suggestion_line(row: Row) -> str:
    return f"{row['trace']:>6}  {row['title']}{label(row)}\n        {row['reason']}"


def _day_line(row: Row) -> str:
    passed = f"main passed {row['passes']} of {row['replays']}" if row["replays"] else "no replays of main"
    edits = f"{row['merged']} merged, {row['turned_away']} turned away, {row['waiting']} waiting"
    return f"{row['date']}  {passed:<26}  {edits}  ${row['dollars']:.4f}{label(row)}"
