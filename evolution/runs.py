"""What people do with a run: authorise it, pause it, resume it, and submit what it found."""

from collections.abc import Callable
from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet

from evolution import costs, preflight
from evolution.models import Run
from runtime import jobs
from runtime.models import Job
from skills import edits, snapshots
from skills.models import Edit
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, NotFound

KIND = "run"
RESUMABLE = ("paused", "failed", "cancelled")


def listed(access: Access) -> QuerySet[Run]:
    access.require(Permission.VIEW)
    return access.workspace.runs.select_related("job", "task_set", "edit", "revert", "workspace", "start").order_by(
        "-pk"
    )


def locate(actor: Actor, pk: int) -> tuple[Access, Run]:
    """By its id alone, which is the same in every workspace."""
    run = Run.objects.filter(pk=pk, workspace__in=actor.workspaces()).select_related("workspace").first()
    if run is None:
        raise NotFound(f"You have no run {pk}. `pawl runs list` has those of a workspace.")
    access = actor.open(run.workspace.name)
    access.require(Permission.VIEW)
    return access, run


def authorise(access: Access, run: Run) -> Job:
    """Until this, nothing is spent."""
    return _start(access, run, "authorised", "ready")


def resume(access: Access, run: Run) -> Job:
    """Finished rollouts are not paid for again."""
    return _start(access, run, "resumed", *RESUMABLE)


@transaction.atomic
def pause(access: Access, run: Run) -> None:
    """Rollouts that have begun are let finish."""
    access.require(Permission.REVIEW)
    _hold(run, "paused", "running", "pausing")
    Run.objects.filter(pk=run.pk).update(pausing=True)
    run.pausing = True
    access.audit("run.pause", str(run))


def cancel(access: Access, run: Run) -> None:
    """At once, with the rollouts that have begun."""
    _expect(run, "cancelled", "running", "pausing")
    assert run.job
    jobs.cancel(access, run.job)


def adopt(access: Access, run: Run) -> Edit:
    """Submit the best candidate so far: of a run that was stopped, or that an alarm held back. It ends the search."""
    access.require(Permission.REVIEW)
    if run.state not in ("done", *RESUMABLE) or run.edit_id:
        why = f"its result is {run.edit} already" if run.edit_id else f"it is {run.state}"
        raise Conflict(f"There is nothing to submit from {run}: {why}.")
    return submit(access, run)


def submit(access: Access, run: Run) -> Edit:
    best = run.progress.best
    if best == run.start.digest:
        raise Conflict(f"No candidate of {run} has proved better than the start, so there is nothing to submit.")
    tag = run.generations.filter(snapshot__digest=best).order_by("number")[0].tag
    files = snapshots.load(run.workspace.snapshots.get(digest=best)).files
    title = f"Adopt evo-{tag}, evolved by {run.options.strategy} in {run}"
    run.edit = edits.submit(access, files, base=run.commit, title=title, key=f"evo-{tag}")
    run.save(update_fields=["edit"])
    return run.edit


ACTIONS: dict[str, Callable[[Access, Run], object]] = {
    "authorize": authorise,
    "pause": pause,
    "resume": resume,
    "cancel": cancel,
    "adopt": adopt,
}


@jobs.retries(KIND)
def _retry(access: Access, job: Job) -> Job:
    return resume(access, access.workspace.runs.get(pk=job.payload["run"]))


def _start(access: Access, run: Run, verb: str, *states: str) -> Job:
    access.require(Permission.REVIEW)
    _expect(run, verb, *states)
    if strategy := preflight.Cast.of(run.options).strategy:
        strategy.check(snapshots.load(run.main), by_instance_admin=access.actor.is_instance_admin)
    preflight.check_again(run, main_too=run.state == "ready")
    with transaction.atomic():
        _hold(run, verb, *states)
        costs.reckon(run)
        job = jobs.enqueue(access, KIND, {"run": run.pk}, lane=run.lane)
        if cap := run.options.dollars:
            job.allowance = max(Decimal(0), Decimal(str(cap)) - run.dollars)
            job.save(update_fields=["allowance"])
        run.job, run.pausing, run.faults_in_a_row = job, False, 0
        run.save(update_fields=["job", "pausing", "faults_in_a_row"])
        access.audit(f"run.{verb.removesuffix('d')}", f"{run}, for at most {run.budget:,} rollouts")
    return job


def _hold(run: Run, verb: str, *states: str) -> None:
    Run.objects.select_for_update(no_key=True).filter(pk=run.pk).exists()
    run.refresh_from_db()
    _expect(run, verb, *states)


def _expect(run: Run, verb: str, *states: str) -> None:
    if run.state not in states:
        raise Conflict(f"Run {run.pk} is {run.state}. Only a run that is {' or '.join(states)} can be {verb}.")
