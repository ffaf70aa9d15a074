"""Recovering work that a dead worker left behind. Any number may run at once."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from runtime.jobs import lifecycle, roster
from runtime.jobs.context import lock
from runtime.jobs.kinds import KINDS
from runtime.models import Job, ModelCall

MAX_CRASHES = 5
_BATCH = 500

swept = Signal()
"""Sent after each sweep, on the host that has git, for apps with their own loose ends to tie."""


def sweep() -> None:
    now = timezone.now()
    for job in Job.objects.filter(state=Job.State.RUNNING, lease_expires_at__lt=now)[:_BATCH]:
        _recover(job)
    # A job that was cancelled has no lease to lapse.
    long_ago = now - timedelta(seconds=settings.PAWL_LEASE_SECONDS)
    _give_up(ModelCall.objects.filter(created_at__lt=long_ago).exclude(job__state=Job.State.RUNNING))

    unsorted = Job.objects.filter(state__in=Job.OPEN, queue="")
    for kind in set(unsorted.values_list("kind", flat=True)) & KINDS.keys():
        unsorted.filter(kind=kind).update(queue=KINDS[kind].queue)
    roster.forget_the_dead()


def _give_up(calls: QuerySet[ModelCall]) -> None:
    calls.filter(state=ModelCall.State.PENDING).update(
        state=ModelCall.State.FAILED, error="Its worker died; cost estimated."
    )


@transaction.atomic
def _recover(job: Job) -> None:
    lock(job.parent_id)
    lapsed = Job.objects.filter(pk=job.pk, lease=job.lease, lease_expires_at__lt=timezone.now())
    if not lapsed.update(crashes=F("crashes") + 1):
        return
    _give_up(job.model_calls.all())
    job.refresh_from_db()
    if job.crashes < MAX_CRASHES:
        lifecycle.requeue(job)
    else:
        lifecycle.end(job, Job.State.FAILED, f"Its worker died {MAX_CRASHES} times while running it.")
