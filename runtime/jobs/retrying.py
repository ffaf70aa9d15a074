"""Asking again for what a job failed to do. It is a new job, since much was tidied up when the old one ended."""

from collections.abc import Callable

from runtime.models import Job
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid

Starter = Callable[[Access, Job], Job]
"""Starts the like of a job by the service that started it, which checks the permission that it needs."""

_STARTERS: dict[str, Starter] = {}
_SUCCESSOR = "retried_as"


def retries(kind: str) -> Callable[[Starter], Starter]:
    def register(starter: Starter) -> Starter:
        _STARTERS[kind] = starter
        return starter

    return register


def can_retry(job: Job) -> bool:
    return _has_failed(job) and job.kind in _STARTERS and _SUCCESSOR not in job.result


def retry(access: Access, job: Job) -> Job:
    access.require(Permission.PROPOSE)
    job.refresh_from_db()
    if not _has_failed(job):
        raise Conflict(f"Job {job.pk} is {job.state}. Only one that failed or was cancelled can be retried.")
    if _SUCCESSOR in job.result:
        raise Conflict(f"Job {job.pk} was already retried, as job {job.result[_SUCCESSOR]}. Follow that one.")
    if job.parent_id:
        raise Invalid(f"Job {job.pk} is a step of job {job.parent_id}. Retry that one.")
    if job.kind not in _STARTERS:
        raise Invalid(f"A job of kind {job.kind} cannot be retried from here. Start it again as it was started.")
    successor = _STARTERS[job.kind](access, job)
    job.result[_SUCCESSOR] = successor.pk
    job.save(update_fields=["result"])
    access.audit("job.retry", f"{job}, as job {successor.pk}")
    return successor


def _has_failed(job: Job) -> bool:
    return job.state in (Job.State.FAILED, Job.State.CANCELLED)
