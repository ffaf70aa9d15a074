"""How a job moves between states. Each move is one transaction; messages go out after it commits."""

import logging
import uuid
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from runtime import prepared
from runtime.jobs import events
from runtime.jobs.context import Context, lock
from runtime.jobs.kinds import KINDS
from runtime.models import Job
from workspaces import locking
from workspaces.access import Access, Permission

logger = logging.getLogger(__name__)

TASK = "pawl.wake"

job_ended = Signal()
"""Sent with `job` once a job with no parent has ended, however it ended."""


@transaction.atomic
def enqueue(access: Access, kind: str, payload: dict[str, Any], lane: str = "") -> Job:
    if lane:
        # A lane goes by id, so its jobs must commit in the order of their ids, or two could run at once.
        locking.lock(access.workspace)
    queue = KINDS[kind].queue
    job = access.workspace.jobs.create(user=access.actor.user, kind=kind, queue=queue, payload=payload, lane=lane)
    wake(queue)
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
            queue=KINDS[kind].queue,
            payload=payload,
        )
        for payload in payloads
    )
    wake(KINDS[kind].queue)
    return children


def wake(queue: str) -> None:
    """Tell a queue's workers to look for jobs, once the transaction commits."""

    def publish() -> None:
        try:
            current_app.send_task(TASK, queue=queue, ignore_result=True)
        except Exception as error:
            logger.warning("The broker took no message; workers will find the job by themselves: %s", error)

    transaction.on_commit(publish)


@transaction.atomic
def claim(job_id: int) -> Job | None:
    """Take a queued job. Of several workers that try, one gets it."""
    return next(map(_take, _unclaimed(job_id)), None)


@transaction.atomic
def claim_oldest(queue: str, workspace_id: int, count: int) -> list[Job]:
    return [_take(job) for job in _oldest_unclaimed(count)(queue, workspace_id)]


def _take(job: Job) -> Job:
    job.state, job.lease, job.lease_expires_at = Job.State.RUNNING, uuid.uuid4(), lease_end()
    prepared.save(job, "state", "lease", "lease_expires_at")
    return job


def _claimable() -> QuerySet[Job]:
    """Passes over those that another worker is taking."""
    return ready().select_related("workspace").select_for_update(of=["self"], no_key=True, skip_locked=True)


@prepared.select
def _unclaimed(job_id: int) -> QuerySet[Job]:
    return _claimable().filter(pk=job_id)


@cache
def _oldest_unclaimed(count: int) -> Callable[[str, int], list[Job]]:
    return prepared.select(lambda queue, workspace: oldest_first(_claimable(), queue, workspace)[:count])


def oldest_first(among: QuerySet[Job], queue: str, workspace: Any) -> QuerySet[Job]:
    """Only the queues' index has this order. Asked plainly, PostgreSQL may read through every job that has ended."""
    return among.filter(queue=queue, workspace__gte=workspace, workspace__lte=workspace).order_by("workspace_id", "pk")


def ready() -> QuerySet[Job]:
    """Queued jobs with nothing ahead of them in their lane."""
    ahead = Job.objects.filter(
        workspace=OuterRef("workspace"), lane=OuterRef("lane"), pk__lt=OuterRef("pk"), state__in=Job.OPEN
    )
    return Job.objects.filter(Q(lane="") | ~Exists(ahead), state=Job.State.QUEUED)


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PAWL_LEASE_SECONDS)


def wait(job: Job) -> None:
    """Give up the worker until the children have ended. The caller holds the job's lock."""
    Job.objects.filter(pk=job.pk).update(state=Job.State.WAITING, lease=None, crashes=0)
    _resume_if_due(job.pk)


def requeue(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(state=Job.State.QUEUED, lease=None, sent_at=timezone.now())
    wake(job.queue)


def end(job: Job, state: Job.State, error: str = "") -> None:
    """End an open job, and whatever it had started. The caller holds its lock and its parent's."""
    job.state, job.error, job.finished_at, job.lease = state, error, timezone.now(), None
    prepared.save(job, "state", "error", "finished_at", "lease", "result")
    if job.parent_id is not None:
        _resume_if_due(job.parent_id)
        return
    _cancel(job.children.all())
    events.emit(job.pk, "end", {"state": state, "error": error})
    if job.lane:
        wake(job.queue)
    transaction.on_commit(lambda: job_ended.send_robust(Job, job=job))


def finish(context: Context) -> None:
    """End the job as the last step of its handler's last transaction, which saves taking the locks again."""
    with context.transaction():
        end(context.job, Job.State.DONE)
        transaction.on_commit(lambda: setattr(context, "has_finished", True))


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
    if not _an_open_child(parent_id):
        for parent in Job.objects.filter(pk=parent_id, state=Job.State.WAITING):
            requeue(parent)


@prepared.select
def _an_open_child(parent_id: int) -> QuerySet[Job, int]:
    """The order, again, keeps PostgreSQL to an index."""
    return Job.objects.filter(parent=parent_id, state__in=Job.OPEN).order_by("state").values_list("pk", flat=True)[:1]
