"""Having a job performed by a process of its own, inside a command that the admin names."""

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from django.db.models import QuerySet

from runtime.jobs import lifecycle, worker
from runtime.jobs.context import Context, Interrupted
from runtime.models import Job
from workspaces.errors import Conflict, PawlError

START_SECONDS = 600
"""How long a wrapper may take to get its command going."""

_EXIT_SECONDS = 5
_POLL_SECONDS = 0.5


def delegate(wrapper: Sequence[str], context: Context) -> NoReturn:
    """Stands in for the job's handler. The process inside ends the job, so all that is left here is failure."""
    job, lease = context.job, context.lease
    assert lease is not None
    command = [*wrapper, sys.executable, "-P", "-m", "pawl", "perform", str(job.pk), str(lease)]
    held = Job.objects.filter(pk=job.pk, lease__in=[lease, _handed_on(lease)])
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    except OSError as error:
        raise PawlError(f"The worker's wrapper, {wrapper[0]}, cannot be started: {error.strerror}.") from None
    try:
        cause = _watch(process, held, lease)
    finally:
        _end(process)
    if held.update(lease=lease) and not worker.is_stopping():
        raise PawlError(f"The worker's wrapper, {wrapper[0]}, {cause}. The worker's log has what it said.")
    raise Interrupted


def adopt(job_id: int, lease: uuid.UUID) -> Job:
    """Take a job over from the worker that wraps this process. If a runner starts two, one gets it."""
    job, mine = Job.objects.filter(pk=job_id), _handed_on(lease)
    taken = job.filter(lease=lease).update(lease=mine, lease_expires_at=lifecycle.lease_end())
    if taken and (adopted := job.filter(lease=mine).select_related("workspace").first()):
        return adopted
    raise Conflict(f"Job {job_id} has ended, or another process has it.")


def _handed_on(lease: uuid.UUID) -> uuid.UUID:
    return uuid.uuid5(lease, "wrapped")


def _watch(process: subprocess.Popen[bytes], held: QuerySet[Job], lease: uuid.UUID) -> str:
    """Wait for as long as there is a point. Returns what went wrong, supposing that the job has not ended."""
    deadline = time.monotonic() + START_SECONDS
    while not _has_ended(process, _POLL_SECONDS) and not worker.is_stopping():
        holder = held.values_list("lease", flat=True).first()
        if holder is None:
            _has_ended(process, _EXIT_SECONDS)
            break
        if holder == lease and time.monotonic() > deadline:
            return f"did not start its command within {START_SECONDS} seconds"
    return f"ended with status {process.returncode} before the job was done"


def _end(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            _has_ended(process, _EXIT_SECONDS)


def _has_ended(process: subprocess.Popen[bytes], within: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(within)
    return process.returncode is not None
