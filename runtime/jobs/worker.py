"""Running jobs in this process, and keeping their leases alive."""

import logging
import threading
import time
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from django.db import InterfaceError, OperationalError

from runtime.jobs import lifecycle
from runtime.jobs.context import Context, Interrupted
from runtime.jobs.kinds import KINDS, Handler, Kind, Wait
from runtime.models import Job
from workspaces import outages
from workspaces.errors import PawlError

logger = logging.getLogger(__name__)

_running: set[Context] = set()
_stopping = threading.Event()


def run(job_id: int) -> None:
    """Run one stretch of a job, unless another worker has it or it has ended."""
    if not _stopping.is_set() and (job := lifecycle.claim(job_id)):
        perform(job)


def perform(job: Job, handler: Handler | None = None) -> None:
    """Run one stretch of a job that this process has claimed. `handler` stands in for its kind's."""
    kind = KINDS.get(job.kind) or Kind(_refuse, job.queue, 1)
    context = Context(job, kind.seconds)
    _running.add(context)
    try:
        if _stopping.is_set():  # `stop` came during the claim, and so missed this job.
            raise Interrupted
        _work(context, handler or kind.handler)
    except Interrupted:
        # If the lease is still ours the worker is stopping, and the next one should not wait for it to lapse.
        with suppress(Interrupted), context.transaction():
            lifecycle.requeue(job)
    finally:
        _running.discard(context)


def heartbeat() -> None:
    """Renew this process's leases, and interrupt the jobs that have lost theirs."""
    grace = settings.PAWL_LEASE_SECONDS
    # A handler stuck past its deadline is left to lose its lease.
    contexts = [context for context in _running.copy() if time.monotonic() < context.deadline + grace]
    if not contexts:
        return
    held = Job.objects.filter(pk__in=[context.job.pk for context in contexts])
    expiries = {(pk, lease): expiry for pk, lease, expiry in held.values_list("pk", "lease", "lease_expires_at")}
    renewed = lifecycle.lease_end()
    for context in contexts:
        if (expiry := expiries.get((context.job.pk, context.lease))) is None:
            context.interrupted.set()
        elif (renewed - expiry).total_seconds() > grace / 4:
            # Row by row: one statement over many rows could deadlock with a parent and its child.
            Job.objects.filter(pk=context.job.pk, lease=context.lease).update(lease_expires_at=renewed)


def stop() -> None:
    _stopping.set()
    for context in _running.copy():
        context.interrupted.set()


def is_stopping() -> bool:
    return _stopping.is_set()


def _work(context: Context, handler: Handler) -> None:
    job = context.job
    try:
        outcome = handler(context)
        if context.has_finished:
            return
        with context.transaction():
            if isinstance(outcome, Wait):
                lifecycle.wait(job)
            else:
                job.result = {**job.result, **outcome}
                lifecycle.end(job, Job.State.DONE)
    except (OperationalError, InterfaceError):
        raise  # The database is away. The lease will lapse, and the job will resume.
    except PawlError as error:
        _fail(context, str(error))
    except Exception as error:
        logger.exception("%s failed", job)
        internal = f"Pawl met an internal error ({type(error).__name__}). The worker's log has the details."
        _fail(context, outages.cause_of(error) or internal)


def _refuse(context: Context) -> NoReturn:
    raise PawlError(f"The worker knows no {context.job.kind} job. Give it the server's version of Pawl.")


def _fail(context: Context, error: str) -> None:
    with context.transaction():
        context.job.refresh_from_db(fields=["result"])  # Progress that was rolled back is not done.
        lifecycle.end(context.job, Job.State.FAILED, error)
