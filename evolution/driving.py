"""A run's job: generation after generation, then the locked split, the edit and the evidence."""

from typing import Any

from django.utils import timezone

from evolution import costs, exporting, lifecycle, loop, outcomes, preflight, runs, sampling, splitting, task_sets
from evolution.models import Run, Sample
from evolution.plans import Plan
from evolution.progress import State, Step
from evolution.scores import Record, record_of
from evolution.stored_world import StoredWorld, Suspended, catalogue
from runtime import jobs, ledger
from runtime.models import Job
from skills import snapshots
from workspaces.access import Access, Actor
from workspaces.errors import PawlError

_AT_THE_CAP = "The cap in dollars leaves no room for another generation."


def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    job = context.job
    if context.has_open_children:
        return jobs.WAIT
    run = job.workspace.runs.select_related("task_set", "start", "main", "metric").get(pk=job.payload["run"])
    try:
        if not run.finished_at and _may_go_on(context, run):
            _advance(context, run)
    except Suspended:
        return jobs.WAIT
    return {"run": run.pk}


def _may_go_on(context: jobs.Context, run: Run) -> bool:
    job = context.job
    for error in job.children.filter(state=Job.State.FAILED).values_list("error", flat=True):
        if not ledger.is_past_allowance(error):
            raise PawlError(f"{error} What was finished is kept, so the run can be resumed.")
    if run.edit_id:  # Or the result would speak of files that were never submitted.
        _end_search(context, run)
    if run.faults_in_a_row >= sampling.OUTAGE:
        cause = run.samples.filter(faults__gt=0, score=None).order_by("-pk").values_list("feedback", flat=True).first()
        raise PawlError(f"{cause} {sampling.OUTAGE} rollouts in a row met a fault. Mend it, and resume the run.")
    if "run" not in job.result:  # Time has passed in the queue since it was authorised.
        preflight.check_again(run, main_too=not run.samples.exists())
        context.save(run=run.pk)
    preflight.check_models(run)
    return not run.pausing


def _end_search(context: jobs.Context, run: Run) -> None:
    if not (state := run.progress).is_over:
        cause = "Its best candidate was submitted."
        run.checkpoint = state.model_copy(update={"ended": cause, "due": ""}).model_dump(mode="json")
        with context.transaction():
            run.save(update_fields=["checkpoint"])


def _advance(context: jobs.Context, run: Run) -> None:
    state = run.progress
    if run.kind != Run.Kind.EVOLVE:
        _finish(context, run, _evaluate(context, run))
        return
    plan = _plan(context, run)
    while not state.is_over:
        context.check()
        world = StoredWorld(context, run, state.number, state.epoch)
        state, step = loop.advance(world, plan, state)
        if world.is_out_of_dollars:  # The loop took it for a strategy with nothing more to try.
            step.note, state.ended = _AT_THE_CAP, state.ended and _AT_THE_CAP
        _store(context, run, world, state, step)
        if step.alarm and run.options.wait_for_labels:
            return
    _finish(context, run, _conclude(context, run, plan, state))


def _plan(context: jobs.Context, run: Run) -> Plan:
    strategy, sizes = preflight.Cast.of(run.options).strategy, run.preflight["tasks"]
    assert strategy
    splits = {split: keys[: sizes[split]] for split, keys in splitting.distinct(_seats(run)).items()}
    if strategy.measures_lift and "bare" not in context.job.result:
        files = lifecycle.without_skills(snapshots.load(run.start))
        context.save(bare=snapshots.store(run.workspace, files).digest)
    bare = context.job.result.get("bare", "")
    return Plan(run.options, run.start.digest, **splits, bare=bare, keeps_frontier=strategy.keeps_frontier)


def _seats(run: Run) -> dict[str, splitting.Seat]:
    return {key: entry.seat for key, entry in catalogue(run.task_set, run.workspace.key).items()}


def _store(context: jobs.Context, run: Run, world: StoredWorld, state: State, step: Step) -> None:
    generation = world.generation
    generation.record, generation.rollouts, generation.dollars = step.model_dump(mode="json"), run.rollouts, run.dollars
    run.checkpoint, run.metric, run.alarmed = state.model_dump(mode="json"), world.metric, state.best != state.clean
    with context.transaction():
        generation.save(update_fields=["record", "rollouts", "dollars"])
        run.save(update_fields=["checkpoint", "metric", "alarmed"])
        reason = step.mutation.fate if step.mutation and step.mutation.refusal else step.reason
        context.emit("generation", number=step.number, decision=step.decision, reason=reason)


def _conclude(context: jobs.Context, run: Run, plan: Plan, state: State) -> dict[str, Any]:
    world = StoredWorld(context, run, state.number, state.epoch)
    _note_reading(context, run)
    locked = outcomes.read_locked(world.look, plan.start, state.best, plan.locked)
    if state.best != plan.start and not run.alarmed and not run.edit_id:
        runs.submit(_access(context), run)
    before, after = (_record(context, run, state, side) for side in (plan.start, state.best))
    return {
        "locked": locked,
        "locked_reads": preflight.earlier_reads(run) + 1,
        "regressions": outcomes.regressions(before, after),
        "stopped": state.ended,
    }


def _evaluate(context: jobs.Context, run: Run) -> dict[str, Any]:
    options = run.options
    seats = {key: seat for key, seat in _seats(run).items() if options.covers(seat.split)}
    if run.kind == Run.Kind.EVAL and run.preflight["tasks"]["locked"]:
        _note_reading(context, run)
    result = outcomes.evaluate(StoredWorld(context, run, 1, 0).look, run.start.digest, seats, options.tries)
    result["ran_out"] = run.samples.filter(state=Sample.State.VOID, feedback=sampling.RAN_OUT).exists()
    if run.kind == Run.Kind.SCREEN and (hard := set(result["hard"])):
        chosen = [task for task in task_sets.tasks_of(run.task_set) if task.id in hard]
        run.screened = task_sets.freeze(_access(context), chosen, f"Hard tasks of {run.task_set}")
    return result


def _note_reading(context: jobs.Context, run: Run) -> None:
    with context.transaction():
        run.read_locked = True
        run.save(update_fields=["read_locked"])


def _record(context: jobs.Context, run: Run, state: State, candidate: str) -> Record:
    return record_of(StoredWorld(context, run, state.number + 1, state.epoch).known(candidate))


def _access(context: jobs.Context) -> Access:
    """Of whoever authorised it, as they stand today."""
    return Actor(context.job.user).open(context.job.workspace.name)


def _finish(context: jobs.Context, run: Run, result: dict[str, Any]) -> None:
    costs.reckon(run)
    if not run.samples.filter(state=Sample.State.SCORED).exists():
        cause = run.samples.order_by("pk")[0].feedback
        raise PawlError(f"No rollout could be scored. {cause} Mend it, and start a new run.")
    crashes = run.samples.filter(crashed=True, rollouts__gt=0).count()
    run.result, run.finished_at = {**result, "crashes": crashes}, timezone.now()
    exporting.seal(run)
    with context.transaction():
        run.save(update_fields=["result", "finished_at", "evidence", "receipt", "screened"])
