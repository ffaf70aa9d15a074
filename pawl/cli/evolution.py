"""Commands that evolve skills, score a commit, and check the evidence."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pawl.cli import runs
from pawl.cli.output import Json, Name, note, show
from pawl.cli.run_client import Pawl
from workspaces.errors import Invalid
from workspaces.text import plural

commands = typer.Typer()

ALTERED = 1

Tasks = Annotated[str, typer.Argument(metavar="TASKS", help="A file, a task set's number, `traces` or `goldens`.")]
Scorer = Annotated[
    str, typer.Option(help="exact, contains, regex, tests, sql, workbook, goldens, judge, metric, command or a plugin.")
]
ScorerOptions = Annotated[list[str] | None, typer.Option("--scorer-option", "-S", metavar="KEY=VALUE")]
Authorize = Annotated[bool, typer.Option("--authorize-model-calls", help="Without it, there is only a preflight.")]
Dollars = Annotated[float | None, typer.Option(help="A hard cap on the cost of its model calls.")]


@commands.command()
def evolve(
    name: Name,
    tasks: Tasks,
    scorer: Scorer,
    strategy: Annotated[str, typer.Option(help="reflect, ratchet, exemplar, command or a plugin.")],
    budget: Annotated[int, typer.Option(help="Rollouts. A hard cap.")],
    authorize: Authorize = False,
    scorer_option: ScorerOptions = None,
    strategy_option: Annotated[list[str] | None, typer.Option("--strategy-option", "-O", metavar="KEY=VALUE")] = None,
    dollars: Dollars = None,
    seed: Annotated[int | None, typer.Option(help="It varies the search, and never the splits.")] = None,
    view: Annotated[
        Literal["normal", "fail_only", "success_only"] | None,
        typer.Option(help="What the strategy is shown: failures and some successes (normal), or one kind alone."),
    ] = None,
    batch: Annotated[int | None, typer.Option(help="Failures shown in a generation.")] = None,
    generations: Annotated[int | None, typer.Option(help="The most that it may take.")] = None,
    patience: Annotated[int | None, typer.Option(help="Generations in a row that may keep nothing.")] = None,
    skill_characters: Annotated[int | None, typer.Option(help="The size cap of a skill or prompt.")] = None,
    acceptance: Annotated[Literal["sequential", "passes", "band"] | None, typer.Option(help="The rule.")] = None,
    alpha: Annotated[float | None, typer.Option(help="The sequential rule's error rate.")] = None,
    passes: Annotated[int | None, typer.Option(help="Over the dev split, under the passes rule.")] = None,
    band: Annotated[float | None, typer.Option(help="Its width, under the band rule.")] = None,
    curriculum: Annotated[str | None, typer.Option(help="Evolve the metric too, like eval:8,skill:25.")] = None,
    contract: Annotated[str | None, typer.Option(help="What a good output is, for the audit.")] = None,
    wait_for_labels: Annotated[bool, typer.Option("--wait-for-labels", help="Pause on an audit's alarm.")] = False,
    wait: runs.Wait = True,
    as_json: Json = False,
) -> None:
    """Evolve skills within a budget of rollouts, and submit the result as an edit."""
    run = Pawl().prepare(
        name,
        tasks,
        scorer=scorer,
        scorer_options=_pairs(scorer_option),
        strategy=strategy,
        strategy_options=_pairs(strategy_option),
        budget=budget,
        dollars=dollars,
        seed=seed,
        view=view,
        batch=batch,
        generations=generations,
        patience=patience,
        skill_characters=skill_characters,
        acceptance=acceptance,
        alpha=alpha,
        passes=passes,
        band=band,
        curriculum=curriculum,
        contract=contract,
        wait_for_labels=wait_for_labels,
    )
    runs.begin(run, authorize, wait, as_json)


@commands.command("eval")
def eval_(
    name: Name,
    tasks: Tasks,
    scorer: Scorer,
    authorize: Authorize = False,
    scorer_option: ScorerOptions = None,
    commit: Annotated[str | None, typer.Option(help="A commit or a tag, such as evo-3. By default, main.")] = None,
    split: Literal["all", "train", "dev", "locked"] | None = None,
    tries: Annotated[int | None, typer.Option(help="Of each task.")] = None,
    budget: Annotated[int | None, typer.Option(help="Refuse if it takes more rollouts.")] = None,
    dollars: Dollars = None,
    wait: runs.Wait = True,
    as_json: Json = False,
) -> None:
    """Score one commit, and evolve nothing."""
    given = {"commit": commit, "split": split, "tries": tries, "budget": budget, "dollars": dollars}
    run = Pawl().prepare(name, tasks, kind="eval", scorer=scorer, scorer_options=_pairs(scorer_option), **given)
    runs.begin(run, authorize, wait, as_json)


@commands.command()
def screen(
    name: Name,
    tasks: Tasks,
    scorer: Scorer,
    authorize: Authorize = False,
    scorer_option: ScorerOptions = None,
    dollars: Dollars = None,
    wait: runs.Wait = True,
    as_json: Json = False,
) -> None:
    """Try each task five times, and make a task set of the hard ones."""
    given = {"scorer": scorer, "scorer_options": _pairs(scorer_option), "dollars": dollars}
    runs.begin(Pawl().prepare(name, tasks, kind="screen", **given), authorize, wait, as_json)


@commands.command()
def export(
    run: runs.Number, folder: Annotated[Path, typer.Argument(help="New or empty.")], as_json: Json = False
) -> None:
    """Write a run's evidence: its ledger, its receipt, and all that they rest on."""
    found = Pawl().run(run)
    found.export(folder)
    said = f"Wrote the evidence of run {run} to {folder}. Its receipt is {found.data['receipt']}."
    show({"run": run, "folder": str(folder), "receipt": found.data["receipt"]}, as_json, said)


@commands.command()
def verify(
    folder: Annotated[Path, typer.Argument(help="What `pawl export` wrote.")],
    receipt: Annotated[str, typer.Option(help="The receipt's digest, from the run's page, which it must have.")] = "",
    as_json: Json = False,
) -> None:
    """Check a run's evidence, with no server or model. Exits 1 if it was altered."""
    from evolution import verifying  # The scorers take a while to import, and no other command needs them.

    report = verifying.verify(folder)
    if receipt and report.receipt and receipt.strip().lower() != report.receipt:
        report.problems.append(f"Its receipt is {report.receipt}, and not the one that you gave.")
    for line in report.notes:
        note(line)
    counts = (
        f"{plural(report.files, 'file')}, {plural(report.scores, 'score')} and {plural(report.decisions, 'decision')}"
    )
    sound = f"Sound{' [simulated]' * report.simulated}: {counts} were checked. Its receipt is {report.receipt}."
    said = "\n".join(["Altered:", *(f"  {problem}" for problem in report.problems)]) if report.problems else sound
    show({"ok": not report.problems, **asdict(report)}, as_json, said)
    if report.problems:
        raise typer.Exit(ALTERED)


def _pairs(given: list[str] | None) -> dict[str, Any]:
    if odd := [each for each in given or () if "=" not in each]:
        raise Invalid(f"{odd[0]!r:.60} is not an option. Write it as KEY=VALUE.")
    return {key.strip().replace("-", "_"): value for key, _, value in (each.partition("=") for each in given or ())}
