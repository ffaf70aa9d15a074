"""Commands that submit edits, read their verdicts and rule on them."""

import time
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer

from pawl.cli import junit, pull_request
from pawl.cli.client import Client
from pawl.cli.origin import Origin
from pawl.cli.output import Json, Name, Row, label, show, show_rows
from pawl.cli.tallies import passes_on_main, passes_with_edit
from workspaces.errors import Invalid
from workspaces.text import plural

commands = typer.Typer()

EXIT = {"PASS": 0, "BLOCK": 1, "WARN": 3}

Number = Annotated[int, typer.Argument(metavar="EDIT", help="The edit's number.")]


class Verb(StrEnum):
    approve = "approve"
    reject = "reject"
    undo = "undo"
    rejudge = "rejudge"


_HELP = {
    Verb.approve: "Merge one or more held edits.",
    Verb.reject: "Revert one or more held edits.",
    Verb.undo: "Take back the last action on one or more edits.",
    Verb.rejudge: "Send one or more held edits through the gate again.",
}


@commands.command()
def check(
    name: Name,
    folder: Annotated[Path, typer.Argument(help="The whole workspace as it should be: a folder or an archive.")],
    estimate: Annotated[bool, typer.Option("--estimate", help="Say what it would cost, and submit nothing.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Judge, and do not act.")] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the verdict.")] = True,
    junit_file: Annotated[Path | None, typer.Option("--junit", help="Write the verdict as JUnit XML.")] = None,
    markdown_file: Annotated[
        Path | None, typer.Option("--markdown", help="Write a summary for a pull request.")
    ] = None,
    title: Annotated[str | None, typer.Option("--title", "-m", help="What the edit is for.")] = None,
    base: Annotated[
        str | None, typer.Option(help="The commit that the folder started from. By default main, or its checkout.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Submit a folder as an edit. Exits 0 for PASS, 1 for BLOCK and 3 for WARN."""
    for flag, file in (("--junit", junit_file), ("--markdown", markdown_file)):
        if file and (estimate or not wait):
            raise Invalid(f"{flag} needs the verdict, so it cannot go with --no-wait or --estimate.")
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
    client = Client.of(name)
    if estimate:
        cost = client.upload_workspace("estimates/", folder)
        show(cost, as_json, _estimate(cost))
        return
    origin = None if base else Origin.of(folder, name)
    origin = origin and origin.caught_up(client)
    edit = client.upload_workspace(
        "edits/", folder, dry_run=dry_run, title=title, base=origin.commit if origin else base
    )
    if origin and not dry_run:
        replace(origin, edit=edit["edit"]).write(folder)
    verdict = await_verdict(client, edit) if wait else client.get(f"edits/{edit['edit']}/")
    if junit_file:
        junit_file.write_bytes(junit.report(name, verdict))
    if markdown_file:
        markdown_file.write_text(pull_request.summary(verdict, _page(client, name, verdict)), encoding="utf-8")
    conclude(client, name, verdict, as_json, with_status=wait)


@commands.command()
def rest(name: Name, number: Number, as_json: Json = False) -> None:
    """Submit a blocked edit again, less the hunk at fault. Exits as `check` does."""
    client = Client.of(name)
    conclude(client, name, await_verdict(client, client.post(f"edits/{number}/rest/")), as_json)


def conclude(client: Client, name: str, verdict: Row, as_json: bool, with_status: bool = True) -> None:
    show(verdict, as_json, _summary(client, name, verdict))
    raise typer.Exit(EXIT[verdict["decision"]] if with_status else 0)


@commands.command()
def edits(
    name: Name,
    verb: Annotated[Verb | None, typer.Argument(metavar="[approve|reject|undo|rejudge EDIT...]")] = None,
    numbers: Annotated[list[int] | None, typer.Argument(hidden=True)] = None,
    state: Annotated[str | None, typer.Option(help="Only edits in this state; `held` is the review queue.")] = None,
    as_json: Json = False,
) -> None:
    """List edits, or act on some."""
    if verb is None:
        show_rows(Client.of(name).rows("edits/", state=state), as_json, _line, "No edits.")
    elif not numbers:
        raise Invalid(f"Say which edit to {verb}: pawl edits {name} {verb} 7")
    else:
        _act(name, verb, numbers, as_json)


@commands.command()
def verdict(name: Name, number: Number, as_json: Json = False) -> None:
    """Show an edit's verdict, its diff and each golden's replays."""
    client = Client.of(name)
    found = client.get(f"edits/{number}/")
    rows = [
        f"  main {passes_on_main(row):<8} edit {passes_with_edit(row):<8} "
        + f"{row['name']}\n      {row['why']}"
        + (f"\n      {row['cause']}" if row["cause"] else "")
        for row in found["goldens"]
    ]
    comments = map(comment_line, found["comments"])
    show(found, as_json, "\n".join([_summary(client, name, found), "", found["diff"], *rows, *comments]))


def comment_line(row: Row) -> str:
    return f"Comment {row['id']}, by {row['author']} on {row['created_at'][:10]}:\n{indent(row['text'], '  ')}"


def _add_command(verb: Verb) -> None:
    @commands.command(verb, help=_HELP[verb])
    def act(
        name: Name, numbers: Annotated[list[int], typer.Argument(metavar="EDIT...")], as_json: Json = False
    ) -> None:
        _act(name, verb, numbers, as_json)


for _verb in Verb:
    _add_command(_verb)


def _act(name: str, verb: Verb, numbers: list[int], as_json: bool) -> None:
    client = Client.of(name)
    outcome = client.post("edits/actions/", verb=verb, edits=numbers)
    for edit in outcome["edits"]:
        # An approval, too, is checked again if main has moved.
        ended = await_verdict(client, edit) if edit["state"] == "judging" else edit
        show(ended, as_json, _line(ended))
    if refused := outcome["refused"]:
        raise Invalid("\n".join(f"Edit {each['edit']} stays as it was. {each['reason']}" for each in refused))


def await_verdict(client: Client, edit: Row) -> dict[str, Any]:
    client.follow(edit["job"])
    # The hold that follows a cancelled or failed job comes a moment after the job's end.
    while (found := client.get(f"edits/{edit['edit']}/"))["decision"] is None:
        time.sleep(0.5)
    return dict(found)


def _page(client: Client, name: str, verdict: Row) -> str:
    return f"{client.url}/w/{name}/edits/{verdict['edit']}/"


def _summary(client: Client, name: str, verdict: Row) -> str:
    page = _page(client, name, verdict)
    if verdict["decision"] is None:
        return f"Edit {verdict['edit']} is being judged: {page}"
    cost = f"{plural(verdict['replays'], 'replay')} and {verdict['calibration_replays']} for calibration"
    lines = [f"{verdict['decision']}{label(verdict)}: {verdict['reason']}"]
    lines += [f"Also: {concern['reason']}" for concern in verdict["concerns"][1:]]
    lines += [f"Also: {found['message']}" for found in (*verdict["damage"][1:], *verdict["misrouted"][1:])]
    if verdict["suggested_traces"]:
        lines.append(f"To cover it: pawl bless {name} {' '.join(map(str, verdict['suggested_traces']))}")
    if verdict["drifted"]:
        lines.append(f"The world has moved for {plural(len(verdict['drifted']), 'golden')}: pawl drift {name}")
    if verdict["culprit"] and verdict["culprit"] != verdict["diff"]:
        lines += ["At fault:", verdict["culprit"], f"To submit the rest: pawl rest {name} {verdict['edit']}"]
    return "\n".join([*lines, f"Edit {verdict['edit']} is {verdict['state']}, after {cost}. {page}"])


def _estimate(cost: Row) -> str:
    return (
        f"{plural(cost['goldens'], 'golden')} would be replayed. A harmless edit takes about {cost['replays']} "
        f"replays and {cost['calibration_replays']} for calibration: "
        f"{cost['tokens']:,} tokens, ${cost['dollars']:.4f}. "
        f"A suspect one can take {cost['most_replays']} replays: ${cost['most_dollars']:.4f}."
    )


def _line(row: Row) -> str:
    return f"{row['edit']:>5}  {row['decision'] or '':<5}  {row['state']:<8}  {row['title']}{label(row)}"
