"""Commands that follow and steer runs."""

from collections.abc import Iterator
from typing import Annotated

import typer

from pawl.cli.client import Client
from pawl.cli.output import Json, Name, Row, label, note, show, show_rows
from pawl.cli.run_client import Pawl, Run
from workspaces.text import one_line, plural

commands = typer.Typer()
group = typer.Typer(help="Follow and steer runs.", no_args_is_help=True)
commands.add_typer(group, name="runs")

Number = Annotated[int, typer.Argument(metavar="RUN", help="The run's number.", min=1, max=2**63 - 1)]
Wait = Annotated[bool, typer.Option(help="Wait for it to end. Ctrl-C cancels it, and it can be resumed.")]

_REGRESSIONS_SHOWN = 10


@group.command("list")
def list_(name: Name, as_json: Json = False) -> None:
    """List a workspace's runs."""
    show_rows(Client.of(name).rows("runs/"), as_json, _heading, "There is no run yet. Start one with `pawl evolve`.")


@group.command("show")
def show_(run: Number, as_json: Json = False) -> None:
    """Show a run."""
    _report(Pawl().run(run), as_json)


@group.command()
def generations(run: Number, as_json: Json = False) -> None:
    """List a run's generations, each with its decision."""
    show_rows(Pawl().run(run).generations(), as_json, _generation_line, "It has none.")


@group.command()
def authorize(run: Number, wait: Wait = True, as_json: Json = False) -> None:
    """Let a run that has had its preflight call models."""
    _follow(Pawl().run(run).authorize(), wait, as_json)


@group.command()
def pause(run: Number, as_json: Json = False) -> None:
    """Pause a run, once the rollouts that have begun are over."""
    _report(Pawl().run(run).pause(), as_json)


@group.command()
def resume(run: Number, wait: Wait = True, as_json: Json = False) -> None:
    """Go on with a run that is paused, failed or cancelled."""
    _follow(Pawl().run(run).resume(), wait, as_json)


@group.command()
def cancel(run: Number, as_json: Json = False) -> None:
    """Stop a run at once."""
    _report(Pawl().run(run).cancel(), as_json)


@group.command()
def adopt(run: Number, as_json: Json = False) -> None:
    """Submit a run's best candidate as an edit, if the run did not. It ends the search."""
    _report(Pawl().run(run).adopt(), as_json)


@group.command()
def compare(run: Number, other: Number, as_json: Json = False) -> None:
    """Compare two runs of one workspace."""
    one, two = Pawl().run(run).data, Pawl().run(other).data
    found = Client.of(one["workspace"]).get(f"runs/{run}/compare/{other}/")
    lines = [f"{_heading(each)}\n  {each['summary']}" for each in (one, two)]
    lines += [f"{name}: {first} / {second}" for name, (first, second) in found["settings"].items()]
    show(found, as_json, "\n".join([*lines, found["summary"]]))


def begin(run: Run, authorised: bool, wait: bool, as_json: bool) -> None:
    """Show the preflight, and go on if that is allowed."""
    if not authorised:
        _report(run, as_json)
        return
    note("\n".join([f"This is run {run.id}.", *_preflight(run.data)]))
    _follow(run.authorize(), wait, as_json)


def _follow(run: Run, wait: bool, as_json: bool) -> None:
    if wait:
        Client.of(run.data["workspace"]).follow(run.data["job"])
        run = run.wait()
    _report(run, as_json)


def _report(run: Run, as_json: bool) -> None:
    show(run.data, as_json, "\n".join(filter(None, [_heading(run.data), run.summary, *_details(run.data)])))


def _heading(run: Row) -> str:
    how = " by ".join(filter(None, (run["kind"], run["options"]["strategy"])))
    spent = f"{run['rollouts']:,} of {plural(run['budget'], 'rollout')}, ${run['dollars']:,.2f}"
    return f"Run {run['run']} ({how}) is {run['state']}{label(run)}: {spent}"


def _preflight(run: Row) -> Iterator[str]:
    sizes, estimate = run["preflight"]["tasks"], run["preflight"]["estimate"]
    yield f"Tasks: {', '.join(f'{size:,} {split}' for split, size in sizes.items())}."
    yield (
        f"The whole budget would take about {plural(estimate['calls'], 'model call')}, "
        f"{plural(estimate['tokens'], 'token')} and ${estimate['dollars']:,.2f}."
    )
    yield from (f"Warning: {warning}" for warning in run["preflight"]["warnings"])


def _details(run: Row) -> Iterator[str]:
    result, number = run["result"], run["run"]
    if run["state"] == "ready":
        yield from _preflight(run)
        yield from (f"  {digest[:12]}  {name}" for name, digest in run["preflight"]["pins"].items())
        yield f"Nothing was spent. Add --authorize-model-calls, or run: pawl runs authorize {number}"
    if run["alarmed"]:
        yield f"Alarm: the metric rose and quality did not. Label the outputs: pawl metric queue {run['workspace']}"
    if run["state"] in ("paused", "failed", "cancelled"):
        yield f"To go on: pawl runs resume {number}"
    yield result.get("stopped", "")
    if result.get("locked_reads", 0) > 1:
        yield f"{result['locked_reads']} runs have now read these locked tasks."
    if fallen := result.get("regressions"):
        named = ", ".join(row["task"] for row in fallen[:_REGRESSIONS_SHOWN])
        yield f"{plural(len(fallen), 'task')} scored lower than at the start: {named}"
    if run["screened"]:
        yield f"The hard tasks are task set {run['screened']}."
    if run["edit"]:
        yield f"It is submitted as edit {run['edit']}, for the gate to judge: pawl edits {run['workspace']}"


def _generation_line(row: Row) -> str:
    summary = one_line((row["record"]["mutation"] or {}).get("summary", ""), 80)
    return f"{row['number']:>4}  {row['tag'] or '':<8} {row['decision'] or '':<8} {summary} {row['reason']}"
