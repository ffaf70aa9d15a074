"""Recovering work that a dead worker or a lost message left behind. Any number may run at once."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone

from runtime.jobs import lifecycle
from runtime.jobs.context import lock
from runtime.models import Job, ModelCall

MAX_CRASHES = 5
_BATCH = 500

swept = Signal()
"""Sent after each sweep, on the host that has git, for apps with their own loose ends to tie."""


def sweep(*, starting: bool = False) -> None:
    """With `starting`, send every queued job: a killed worker takes its prefetched messages with it."""
    now = timezone.now()
    for job in Job.objects.filter(state=Job.State.RUNNING, lease_expires_at__lt=now)[:_BATCH]:
        _recover(job)

    patience = timedelta(seconds=0 if starting else settings.PAWL_LEASE_SECONDS)
    for job in lifecycle.ready().filter(sent_at__lte=now - patience).only("kind").order_by("pk")[:_BATCH]:
        Job.objects.filter(pk=job.pk).update(sent_at=now)
        lifecycle.send([job])


@transaction.atomic
def _recover(job: Job) -> None:
    lock(job.parent_id)
    lapsed = Job.objects.filter(pk=job.pk, lease=job.lease, lease_expires_at__lt=timezone.now())
    if not lapsed.update(crashes=F("crashes") + 1):
        return
    job.model_calls.filter(state=ModelCall.State.PENDING).update(
        state=ModelCall.State.FAILED, error="Its worker died; cost estimated."
    )
    job.refresh_from_db()
    if job.crashes < MAX_CRASHES:
        lifecycle.requeue(job)
    else:
        lifecycle.end(job, Job.State.FAILED, f"Its worker died {MAX_CRASHES} times while running it.")
