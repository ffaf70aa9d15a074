"""How a job moves between states. Each move is one transaction; messages go out after it commits."""

import logging
import uuid
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from runtime.jobs import events
from runtime.jobs.context import lock
from runtime.jobs.kinds import KINDS
from runtime.models import Job
from workspaces.access import Access, Permission
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

TASK = "pawl.run_job"

job_ended = Signal()
"""Sent with `job` once a job with no parent has ended, however it ended."""


@transaction.atomic
def enqueue(access: Access, kind: str, payload: dict[str, Any], lane: str = "") -> Job:
    if lane:
        # A lane goes by id, so its jobs must commit in the order of their ids, or two could run at once.
        Workspace.objects.select_for_update(no_key=True).filter(pk=access.workspace.pk).exists()
    job = Job.objects.create(workspace=access.workspace, user=access.actor.user, kind=kind, payload=payload, lane=lane)
    send([job])
    return job


def spawn(parent: Job, kind: str, payloads: Iterable[dict[str, Any]]) -> list[Job]:
    """Start children, inside the parent's transaction. Locks, events and cancelling reach one level down."""
    assert parent.parent_id is None, "A child cannot have children."
    children = Job.objects.bulk_create(
        Job(
            workspace_id=parent.workspace_id,
            user_id=parent.user_id,
            parent=parent,
            allowance=parent.allowance,
            kind=kind,
            payload=payload,
        )
        for payload in payloads
    )
    send(children)
    return children


def send(jobs: Iterable[Job]) -> None:
    """Wake workers once the transaction commits. A queryset is not read until then."""

    def publish() -> None:
        try:
            for job in jobs:
                current_app.send_task(TASK, args=[job.pk], queue=KINDS[job.kind].queue, ignore_result=True)
        except Exception as error:
            logger.warning("The broker took no message; the scheduler will send it again: %s", error)

    transaction.on_commit(publish)


@transaction.atomic
def claim(job_id: int) -> Job | None:
    """Take a queued job. Of several workers with the same message, one gets it."""
    lease = uuid.uuid4()
    taken = {"state": Job.State.RUNNING, "lease": lease, "lease_expires_at": lease_end()}
    # Nearly every job has no lane, and the query that looks along one takes Django milliseconds to build.
    laneless = Job.objects.filter(pk=job_id, state=Job.State.QUEUED, lane="")
    if not (laneless.update(**taken) or ready().filter(pk=job_id).update(**taken)):
        return None
    return Job.objects.select_related("workspace").filter(pk=job_id, lease=lease).first()


def ready() -> QuerySet[Job]:
    """Queued jobs with nothing ahead of them in their lane."""
    ahead = Job.objects.filter(
        workspace=OuterRef("workspace"), lane=OuterRef("lane"), pk__lt=OuterRef("pk"), state__in=Job.OPEN
    )
    queued = Job.objects.filter(state=Job.State.QUEUED)
    return queued.filter(lane="") | queued.filter(~Exists(ahead))


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PAWL_LEASE_SECONDS)


def wait(job: Job) -> None:
    """Give up the worker until the children have ended. The caller holds the job's lock."""
    Job.objects.filter(pk=job.pk).update(state=Job.State.WAITING, lease=None, crashes=0)
    _resume_if_due(job.pk)


def requeue(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(state=Job.State.QUEUED, lease=None, sent_at=timezone.now())
    send([job])


def end(job: Job, state: Job.State, error: str = "") -> None:
    """End an open job, and whatever it had started. The caller holds its lock and its parent's."""
    job.state, job.error, job.finished_at, job.lease = state, error, timezone.now(), None
    job.save(update_fields=["state", "error", "finished_at", "lease", "result"])
    if job.parent_id is not None:
        _resume_if_due(job.parent_id)
        return
    _cancel(job.children.all())
    events.emit(job.pk, "end", {"state": state, "error": error})
    if job.lane:
        # Read after the commit: a job queued meanwhile has spent its own message on a lane still taken.
        send(ready().filter(workspace=job.workspace_id, lane=job.lane))
    transaction.on_commit(lambda: job_ended.send_robust(Job, job=job))


@transaction.atomic
def cancel(access: Access, job: Job) -> None:
    """Cancel a job if it is still open. Its worker stops within a heartbeat, and can write nothing more."""
    own = job.user is not None and job.user == access.actor.user
    access.require(Permission.PROPOSE if own else Permission.REVIEW)
    lock(job.parent_id)
    lock(job.pk)
    job.refresh_from_db()
    if job.is_open:
        end(job, Job.State.CANCELLED, f"{access.actor.name} cancelled it.")
        access.audit("job.cancel", str(job))


def cancel_siblings(child: Job) -> None:
    """For a child that has learnt that the others' work is pointless. Call it inside the child's transaction."""
    _cancel(Job.objects.filter(parent=child.parent_id, parent__isnull=False).exclude(pk=child.pk))


def _cancel(children: QuerySet[Job]) -> None:
    children.filter(state__in=Job.OPEN).update(state=Job.State.CANCELLED, lease=None, finished_at=timezone.now())


def _resume_if_due(parent_id: int) -> None:
    if not Job.objects.filter(parent=parent_id, state__in=Job.OPEN).exists():
        for parent in Job.objects.filter(pk=parent_id, state=Job.State.WAITING):
            requeue(parent)
