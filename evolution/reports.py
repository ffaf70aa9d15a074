"""A run as people read it: in a sentence, generation by generation, and beside another."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from django.db.models import Avg, Count

from evolution import lifecycle, proposing, scores
from evolution.auditing import Audit
from evolution.models import Generation, Run
from evolution.scores import Estimate
from evolution.task import Split
from metrics.models import MetricVersion
from skills import diffs, snapshots
from workspaces.text import plural

GRID_TASKS = 60
GRID_GENERATIONS = 40
REGRESSIONS_SHOWN = 200


@dataclass(frozen=True)
class Column:
    label: str
    number: int | None
    decision: str


@dataclass(frozen=True)
class Row:
    task: str
    split: str
    input: str
    scores: Sequence[float | None]
    fell: bool


@dataclass(frozen=True)
class Grid:
    columns: Sequence[Column]
    rows: Sequence[Row]
    tasks: int
    """How many have been tried. The rows are those on which candidates differ most."""


def sentence(run: Run) -> str:
    if run.state != "done":
        return run.job.error if run.job else ""
    crashes = run.result.get("crashes")
    return _outcome(run) + (f" The agent crashed in {plural(crashes, 'rollout')}, each scored 0." if crashes else "")


def _outcome(run: Run) -> str:
    result = run.result
    if run.kind != Run.Kind.EVOLVE:
        low, high = result["interval"]
        tasks = plural(result["tasks"], "task")
        said = f"It scores {result['score']:.1%} on {tasks} (95% interval {low:.1%} to {high:.1%})."
        if result["unscored"]:
            more = plural(result["unscored"], "more task")
            said += f" The budget left {more} unscored." if result["ran_out"] else f" {more} met only faults."
        return f"{said} {len(result['hard']):,} of them are hard." if run.kind == Run.Kind.SCREEN else said
    locked = result["locked"]
    if run.progress.best == run.start.digest:
        score = f" It scores {locked['before']:.1%} on {plural(locked['tasks'], 'locked task')}." if locked else ""
        return f"No candidate proved better than the start.{score}"
    if locked is None:
        return "A candidate did better on the dev split, but no locked task could be scored."
    low, high = (100 * end for end in locked["interval"])
    doubt = "" if low > 0 else " So the locked split does not confirm the gain."
    return (
        f"On {plural(locked['tasks'], 'locked task')} the score went from {locked['before']:.1%} to "
        f"{locked['after']:.1%}: a change of {low:+.0f} to {high:+.0f} points, with 95% confidence.{doubt}"
    )


def regressions(run: Run) -> list[dict[str, Any]]:
    """The steepest, each with its input, since its id may be only a hash."""
    fallen = run.result.get("regressions", [])[:REGRESSIONS_SHOWN]
    tasks = {each.key: each for each in run.task_set.tasks.filter(key__in=[row["task"] for row in fallen])}
    return [{**row, "split": tasks[row["task"]].split, "input": tasks[row["task"]].task.input} for row in fallen]


def generations(run: Run) -> list[Generation]:
    return list(
        run.generations.exclude(record=None).defer("diff", "memory").select_related("metric").order_by("number")
    )


def audit_of(generation: Generation) -> Audit | None:
    return Audit.model_validate(generation.audit) if generation.audit else None


def diff_of(generation: Generation) -> list[diffs.FileDiff]:
    """From its parent or, for a trial of an earlier candidate, from the start."""
    run, step = generation.run, generation.step
    if not step.candidate:
        return []
    sides = (step.parent or run.start.digest, step.candidate)
    return diffs.diff(*(snapshots.load(run.workspace.snapshots.get(digest=side)).files for side in sides))


def start_on_dev(run: Run) -> Estimate | None:
    """Under the first metric that scored it there."""
    found = (_means(run, run.start.digest, epoch).values() for epoch in range(run.progress.epoch + 1))
    means = next(filter(None, ([mean for split, mean in each if split == Split.DEV] for each in found)), None)
    return scores.level(means) if means else None


def metrics(run: Run) -> list[MetricVersion]:
    """Each version that has graded in it."""
    evolved = [generation.metric for generation in generations(run) if generation.metric]
    return list(dict.fromkeys([run.first_metric, *evolved])) if run.first_metric else []


def skills(run: Run) -> list[dict[str, Any]]:
    """Each skill that was in play, or that a kept candidate made or retired."""
    events = defaultdict(list)
    for generation in generations(run):
        step = generation.step
        if step.mutation and step.current == step.candidate:
            for event in step.mutation.events:
                events[event["skill"]].append({"generation": step.number, **event})
    standings = lifecycle.standings(proposing.capsules(run, run.progress.epoch))
    unused = lifecycle.Standing(0, 0.0, None)
    return [
        {"name": name, **asdict(standing), "lift": standing.lift and standing.lift._asdict(), "events": events[name]}
        for name in sorted({*standings, *events})
        for standing in [standings.get(name, unused)]
    ]


def grid(run: Run) -> Grid:
    """Mean scores by task and candidate, under the newest metric. Locked tasks join it when the run is done."""
    state = run.progress
    made = [each for each in generations(run) if each.tag]
    shown = [each for each in made[:-GRID_GENERATIONS] if each.step.candidate == state.best] + made[-GRID_GENERATIONS:]
    candidates = [run.start.digest, *(each.step.candidate for each in shown)]
    samples = run.samples.filter(epoch=state.epoch, snapshot__digest__in=candidates, score__isnull=False)
    if not run.finished_at:
        samples = samples.exclude(task__split=Split.LOCKED)
    found: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for task, candidate, mean in samples.values_list("task", "snapshot__digest").annotate(Avg("score")):
        found[task][candidate] = mean

    def fell(task: int) -> bool:
        return found[task].get(state.best, 1) < found[task].get(run.start.digest, 0)

    def interest(task: int) -> tuple[bool, bool, int]:
        return fell(task), len(set(found[task].values())) > 1, len(found[task])

    chosen = sorted(sorted(found), key=interest, reverse=True)[:GRID_TASKS]
    tasks = run.task_set.tasks.in_bulk(chosen)
    return Grid(
        [Column("Start", None, ""), *(Column(f"evo-{g.tag}", g.number, g.step.decision or "") for g in shown)],
        [
            Row(
                tasks[pk].key,
                tasks[pk].split,
                tasks[pk].task.input[:200],
                [found[pk].get(c) for c in candidates],
                fell(pk),
            )
            for pk in chosen
        ],
        len(found),
    )


def compare(one: Run, other: Run) -> dict[str, Any]:
    """How their settings differ, and how the other's best does against the one's on held-out tasks that both tried."""
    settings = [
        {"tasks": str(run.task_set), "commit": run.commit[:8], **run.options.model_dump()} for run in (one, other)
    ]
    first, second = (_held_out(run) for run in (one, other))
    shared = sorted(first.keys() & second.keys())
    differing = {name: [value, settings[1][name]] for name, value in settings[0].items() if value != settings[1][name]}
    if not shared or differing.keys() & {"scorer", "scorer_options"} or one.metric_id != other.metric_id:
        why = "They were not scored alike" if shared else "They have finished no locked task in common"
        return {"settings": differing, "gain": None, "summary": f"{why}, so their scores do not compare."}
    gain = scores.gain([second[task] - first[task] for task in shared])
    before, after = (fmean(side[task] for task in shared) for side in (first, second))
    summary = (
        f"On {plural(len(shared), 'locked task')} that both tried, run {one.pk} scores {before:.1%} and run {other.pk} "
        f"{after:.1%}: a difference of {100 * gain.low:+.0f} to {100 * gain.high:+.0f} points, with 95% confidence."
    )
    return {"settings": differing, "gain": gain._asdict(), "summary": summary}


def waiting(run: Run) -> dict[str, int]:
    """The samples of the generation under way, by state."""
    return dict(run.samples.filter(generation=run.progress.number).values_list("state").annotate(Count("pk")))


def _held_out(run: Run) -> dict[str, float]:
    means = _means(run, run.progress.best, run.progress.epoch) if run.finished_at else {}
    return {task: mean for task, (split, mean) in means.items() if split == Split.LOCKED}


def _means(run: Run, candidate: str, epoch: int) -> dict[str, tuple[str, float]]:
    """By fingerprint, which knows a task in any set."""
    samples = run.samples.filter(snapshot__digest=candidate, epoch=epoch, score__isnull=False)
    rows = samples.values_list("task__fingerprint", "task__split").annotate(Avg("score"))
    return {task: (split, mean) for task, split, mean in rows}
