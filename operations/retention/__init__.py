"""Deleting a workspace's old traces, and what they leave behind, once a day."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from operations.models import Retention
from operations.retention import leftovers, old_traces, packs
from operations.retention.batching import batches
from runtime import jobs
from runtime.models import Job
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace
from workspaces.text import plural

KIND = "retention"
MOST_DAYS = 36_500
EVERY = timedelta(days=1)
TIME_TO_RECONSIDER = timedelta(hours=1)


def days_of(workspace: Workspace) -> int | None:
    return Retention.objects.filter(workspace=workspace).values_list("days", flat=True).first()


def expired(workspace: Workspace) -> int:
    """How many traces a run would delete now."""
    days = days_of(workspace)
    return old_traces.unneeded(workspace, _cutoff(days)).count() if days else 0


@transaction.atomic
def keep(access: Access, days: int | None) -> None:
    access.require(Permission.ADMINISTER)
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Invalid(f"Keep traces for 1 to {MOST_DAYS:,} days, or for ever.")
    terms = {"days": days, "due_at": timezone.now() + TIME_TO_RECONSIDER}
    Retention.objects.update_or_create(workspace=access.workspace, defaults=terms)
    for job in access.workspace.jobs.filter(kind=KIND, state__in=Job.OPEN):  # It goes by the old setting.
        jobs.cancel(access, job)
    access.audit("retention.set", plural(days, "day") if days else "for ever")


def put_off(workspace: Workspace) -> list[str]:
    """For one that has just come out of a file, which may have been opened for its old traces. Returns warnings."""
    if (days := days_of(workspace)) is None:
        return []
    keep(Access(workspace), days)
    if not (count := expired(workspace)):
        return []
    return [
        f"{workspace} keeps traces for {plural(days, 'day')}, so {count:,} will be deleted in an hour. "
        f"`pawl retention {workspace} --forever` keeps them."
    ]


def start(access: Access) -> Job:
    access.require(Permission.ADMINISTER)
    if days_of(access.workspace) is None:
        raise Conflict(f"{access.workspace} keeps its traces for ever. Set a number of days first.")
    waiting = access.workspace.jobs.filter(kind=KIND, state=Job.State.QUEUED).first()
    return waiting or jobs.enqueue(access, KIND, {}, lane=KIND)


def start_due() -> None:
    now = timezone.now()
    due = Retention.objects.filter(due_at__lte=now).exclude(days=None)
    for retention in due.select_related("workspace"):
        with transaction.atomic():
            if due.filter(pk=retention.pk).update(due_at=now + EVERY):
                start(Access(retention.workspace))


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    if (days := days_of(job.workspace)) is None:
        return {"traces": 0, **job.result}
    cutoff = _cutoff(days)
    for batch in batches(context, old_traces.unneeded(job.workspace, cutoff)):
        with context.transaction():
            context.save(traces=job.result.get("traces", 0) + old_traces.delete(batch))
    leftovers.delete(context, cutoff, own_kind=KIND)
    packs.collect(context, cutoff)
    if deleted := job.result.get("traces", 0):
        with context.transaction():
            Access(job.workspace).audit("retention.run", f"deleted {plural(deleted, 'trace')}")
    return {"traces": deleted}


def _cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)
