"""Commands for what goldens cover, for trigger prompts, and for patrols and their alarms."""

from collections.abc import Iterator
from typing import Annotated

import typer

from pawl.cli.client import Client
from pawl.cli.output import Json, Name, Row, label, note, show, show_rows
from workspaces.errors import Invalid
from workspaces.text import one_line, plural

commands = typer.Typer()

_WHY = {"used": "used it", "trigger": "could trigger it"}


@commands.command()
def coverage(name: Name, as_json: Json = False) -> None:
    """Show each skill's goldens, traces that would cover the rest, and which goldens are flaky."""
    survey = Client.of(name).get("coverage/")
    show(survey, as_json, "\n".join(_coverage_lines(survey)) or "No skills on main.")


@commands.command()
def triggers(
    name: Name,
    skill: Annotated[str | None, typer.Argument(help="Only this skill's.")] = None,
    should: Annotated[list[str] | None, typer.Option(metavar="PROMPT", help="Add one that should.")] = None,
    should_not: Annotated[list[str] | None, typer.Option(metavar="PROMPT", help="Add one that should not.")] = None,
    remove: Annotated[list[int] | None, typer.Option(metavar="ID", help="Remove one.")] = None,
    as_json: Json = False,
) -> None:
    """List or change the prompts that should and should not trigger a skill."""
    client = Client.of(name)
    if (should or should_not) and not skill:
        raise Invalid(f"Name the skill: pawl triggers {name} SKILL --should PROMPT.")
    for wanted, prompts in ((True, should), (False, should_not)):
        for prompt in prompts or ():
            client.post("triggers/", skill=skill, prompt=prompt, should=wanted)
    for trigger in remove or ():
        client.send("DELETE", f"triggers/{trigger}/")
    rows = [row for row in client.get("triggers/") if skill in (None, row["skill"], row["path"])]
    show_rows(rows, as_json, _trigger_line, "No trigger prompts. --should and --should-not add some.")


@commands.command()
def patrol(
    name: Name,
    start: Annotated[bool, typer.Option("--start", help="Run it. Without this, only say its cost.")] = False,
    baseline: Annotated[bool, typer.Option("--baseline", help="Top each golden up to its baseline.")] = False,
    as_json: Json = False,
) -> None:
    """Replay unchanged main, to tell a changed model or world from a changed skill."""
    client = Client.of(name)
    outlook = client.get("patrols/")
    cost = f"This patrol takes {outlook['baseline' if baseline else 'once']['summary']}."
    if not start:
        schedule = f"every {plural(outlook['hours'], 'hour')}" if outlook["hours"] else "only by hand"
        show(outlook, as_json, f"{cost} Add --start to run it. Patrols start {schedule}.")
        return
    note(cost)
    parts = [client.result(client.post("patrols/", baseline=baseline))]
    while "continued" in parts[-1]:  # It let an edit go first.
        parts.append(client.result({"id": parts[-1]["continued"]}))
    total = {key: sum(part[key] for part in parts) for key in ("replays", "passes")}
    total["simulated"] = any(part["simulated"] for part in parts)
    passed = f"Main passed {total['passes']} of {plural(total['replays'], 'replay')}{label(total)}."
    show(total, as_json, f"{passed} See `pawl alarms {name}`.")


@commands.command()
def alarms(name: Name, as_json: Json = False) -> None:
    """List the falls in main's pass rate that no single verdict could see."""
    show_rows(Client.of(name).rows("alarms/"), as_json, lambda row: row["message"] + label(row), "No alarms.")


def _coverage_lines(survey: Row) -> Iterator[str]:
    if not survey["known"]:
        yield "Which skills a command agent uses is unknown, so every golden is replayed for every edit."
    for skill in survey["skills"] if survey["known"] else ():
        yield f"{skill['name']}: {plural(len(skill['goldens']), 'golden') if skill['goldens'] else 'not covered'}"
        for golden in skill["goldens"]:
            yield f"  golden {golden['golden']} {_WHY[golden['why']]}: {golden['name']}"
        for trace in skill["suggested"]:
            yield f"  trace {trace['trace']} would cover it: {trace['title']}"
    for golden in survey["goldens"]:
        if golden["flakiness"]:
            yield f"Golden {golden['golden']} is flaky: main passed {golden['passes']} of {golden['replays']}."


def _trigger_line(row: Row) -> str:
    wish = f"should{'' if row['should'] else ' not'} trigger {row['skill']}"
    routed = f"main routes it to {', '.join(row['fired']) or 'no skill'}"
    return f"{row['id']:>6}  {'right' if row['right'] else 'WRONG'}  “{one_line(row['prompt'], 80)}” {wish}; {routed}"
