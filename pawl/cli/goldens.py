"""Commands that make, show and change goldens."""

import json
from typing import Annotated

import typer

from pawl.cli.client import Client, given
from pawl.cli.output import Json, Name, Row, note, show, show_rows
from pawl.cli.rules import (
    AskFirst,
    Criteria,
    Facts,
    FileRules,
    Matchers,
    Must,
    MustNot,
    Results,
    read_file_rules,
    read_results,
    read_rules,
)
from pawl.cli.traces import Search, Tools, Where, folder_lines
from workspaces.text import plural

commands = typer.Typer()


@commands.command()
def bless(
    name: Name,
    trace_ids: Annotated[list[int] | None, typer.Argument(metavar="[TRACE]...")] = None,
    where: Where = None,
    search: Search = None,
    tools: Tools = None,
    every: Annotated[bool, typer.Option("--all", help="Bless every trace.")] = False,
    criteria: Criteria = None,
    matchers: Matchers = None,
    must: Must = None,
    must_not: MustNot = None,
    ask_first: AskFirst = None,
    facts: Facts = None,
    file_rules: FileRules = None,
    as_json: Json = False,
) -> None:
    """Make goldens of traces."""
    blessing = Client.of(name).post(
        "goldens/",
        traces=trace_ids,
        where=where,
        search=search,
        tool=tools,
        all=every,
        file_rules=read_file_rules(file_rules),
        **read_rules(criteria, matchers, must, must_not, ask_first, facts),
    )
    for refusal in blessing["refused"]:
        note(f"Trace {refusal['trace']} was not blessed. {refusal['reason']}")
    for golden in blessing["goldens"]:
        for warning in golden["warnings"]:
            note(f"Warning: trace {golden['trace']}: {warning}")
    count = len(blessing["goldens"])
    show({**blessing, "goldens": count}, as_json, f"Blessed {plural(count, 'trace')}.")


@commands.command()
def goldens(name: Name, as_json: Json = False) -> None:
    """List goldens, with how main does on each."""
    client = Client.of(name)
    standings = {row.pop("golden"): row for row in client.get("calibration/")}
    rows = ({**row, **standings.get(row["id"], {})} for row in client.rows("goldens/"))
    show_rows(rows, as_json, _golden_line, "No goldens. `pawl bless` makes some.")


@commands.command()
def golden(
    name: Name,
    golden_id: Annotated[int, typer.Argument(metavar="GOLDEN")],
    criteria: Criteria = None,
    matchers: Matchers = None,
    must: Must = None,
    must_not: MustNot = None,
    ask_first: AskFirst = None,
    facts: Facts = None,
    file_rules: FileRules = None,
    rename: str | None = None,
    retired: Annotated[bool | None, typer.Option("--retire/--restore", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """Show a golden, or change it. Rules replace those of their kind, but --file adds. `none` clears a kind."""
    client, route = Client.of(name), f"goldens/{golden_id}/"
    row = client.get(route)
    rules = read_rules(criteria, matchers, must, must_not, ask_first, facts, conduct=row["conduct"])
    if changes := given(
        {**rules, "file_rules": read_file_rules(file_rules, row["file_rules"]), "name": rename, "retired": retired}
    ):
        row = client.send("PATCH", route, json=changes).json()
    row["varying_files"] = client.get(f"{route}varying-files/") if row["folder"] else []
    show(row, as_json, _golden_page(row))


@commands.command()
def case(
    name: Name,
    trace_id: Annotated[int | None, typer.Option("--trace", help="A trace that went wrong.")] = None,
    turns: Annotated[list[str] | None, typer.Option("--input", help="Or each of the user's messages.")] = None,
    results: Results = None,
    criteria: Criteria = None,
    matchers: Matchers = None,
    must: Must = None,
    must_not: MustNot = None,
    ask_first: AskFirst = None,
    facts: Facts = None,
    file_rules: FileRules = None,
    as_json: Json = False,
) -> None:
    """Make a never-again golden, of a failed trace or a written case. Its rules alone judge it."""
    rules = read_rules(criteria, matchers, must, must_not, ask_first, facts)
    scene = {"trace": trace_id, "turns": turns, "results": read_results(results)}
    row = Client.of(name).post("cases/", file_rules=read_file_rules(file_rules), **scene, **rules)
    show(row, as_json, f"Golden {row['id']}: {_golden_page(row)}")


@commands.command()
def evals(name: Name, as_json: Json = False) -> None:
    """Make never-again goldens of the cases in each skill's evals/evals.json on main."""
    found = Client.of(name).post("cases/evals/")
    for reason in found["skipped"]:
        note(f"Skipped {reason}")
    count = len(found["goldens"])
    show({**found, "goldens": count}, as_json, f"Imported {plural(count, 'new case')}.")


@commands.command()
def calibrate(
    name: Name,
    golden_ids: Annotated[list[int] | None, typer.Argument(metavar="[GOLDEN]...")] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Forget what is known first.")] = False,
    as_json: Json = False,
) -> None:
    """Replay goldens on main now, so that the next edit need not."""
    client = Client.of(name)
    result = client.result(client.post("calibration/", goldens=golden_ids, afresh=afresh))
    show(result, as_json, f"Calibrated with {plural(result['replays'], 'replay')}. See `pawl goldens {name}`.")


def _golden_page(row: Row) -> str:
    marks = ("" if row["exemplary"] else ", never again") + (", retired" if row["retired"] else "")
    lines = [f"{row['name']} (version {row['version']}{marks})"]
    lines += [f"  effect     {effect['name']} {json.dumps(effect['detail'])}" for effect in row["effects"]]
    for noun, kind in {"criterion": "criteria", "matcher": "matchers", "conduct": "conduct", "fact": "facts"}.items():
        lines += [f"  {noun:<10} {json.dumps(rule)}" for rule in row[kind]]
    lines += folder_lines(row["folder"])
    lines += [f"  file       {rule['path']}={rule['rule']}" for rule in row["file_rules"]]
    for file in row.get("varying_files", []):
        lines.append(f"  varies     {file['path']}, in {file['differed']} of {file['replays']} replays of main")
    return "\n".join([*lines, *(f"  warning    {warning}" for warning in row["warnings"])])


def _golden_line(row: Row) -> str:
    if row["retired"]:
        standing = "retired"
    elif row.get("replays") and not (row["exemplary"] or row["passes"]):
        standing = "not fixed yet"
    else:
        standing = f"main passed {row['passes']} of {row['replays']}" if row.get("replays") else "not calibrated"
    return f"{row['id']:>6}  {standing:<21} {row['name']}" + (f"\n        {row['cause']}" if row.get("cause") else "")
