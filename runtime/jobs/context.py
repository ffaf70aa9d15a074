"""What a handler holds while it runs: its job, its lease and its deadline."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet

from runtime import prepared
from runtime.jobs import events
from runtime.models import Job
from workspaces.errors import PawlError


class Interrupted(BaseException):
    """The job was cancelled or handed on, or the worker is stopping.

    Not an Exception, so that no handler takes it for a failure of the work.
    """


class TimeIsUp(PawlError):
    pass


class _Nesting(threading.local):
    locked_rows = False


class Context:
    def __init__(self, job: Job, seconds: float) -> None:
        self.job = job
        self.lease = job.lease  # Kept apart, because ending or reloading the job changes its copy.
        self.seconds = seconds
        self.deadline = time.monotonic() + seconds
        self.interrupted = threading.Event()
        self.has_finished = False
        self._inside = _Nesting()

    @property
    def has_open_children(self) -> bool:
        """True for a parent that resumes after a crash, with its last wave still running."""
        return self.job.children.filter(state__in=Job.OPEN).exists()

    def check(self) -> None:
        """Raise if the work should stop. It asks no database, so call it often."""
        if self.interrupted.is_set():
            raise Interrupted
        if time.monotonic() > self.deadline:
            raise TimeIsUp(f"The {self.job.kind} job ran past its limit of {self.seconds:g} seconds.")

    def extend(self, seconds: float) -> None:
        self.seconds += seconds
        self.deadline += seconds

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A transaction that goes ahead only while this worker holds the lease."""
        if self._inside.locked_rows:  # This thread's outer transaction has checked, and holds the locks.
            yield
            return
        with transaction.atomic(savepoint=False):
            lock(self.job.parent_id)
            if _lock_lease(self.job.pk) != [self.lease]:
                raise Interrupted
            self._inside.locked_rows = True
            try:
                yield
            finally:
                self._inside.locked_rows = False

    def save(self, **progress: Any) -> None:
        """Store progress for the page and for a later resumption."""
        self.job.result = {**self.job.result, **progress}
        if not Job.objects.filter(pk=self.job.pk, lease=self.lease).update(result=self.job.result):
            raise Interrupted

    def emit(self, kind: str, **data: Any) -> None:
        """Add an event to the stream that users watch, which for a child is its parent's."""
        with self.transaction():
            events.emit(self.job.parent_id or self.job.pk, kind, data)


def lock(job_id: int | None) -> None:
    """Lock a job's row. A parent is always locked before its children: that rules out deadlock,
    and makes children finish in turn, so that the last one sees that it is last."""
    if job_id is not None and connection.features.has_select_for_update:  # On SQLite the transaction is the lock.
        _lock_lease(job_id)


@prepared.select
def _lock_lease(job_id: int) -> QuerySet[Job, UUID | None]:
    return Job.objects.select_for_update(no_key=True).filter(pk=job_id).values_list("lease", flat=True)
