"""A job's numbered events. They are rows; the channel layer only tells sockets to look."""

import logging
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction
from django.db.models import F, QuerySet

from runtime.models import Event, Job

logger = logging.getLogger(__name__)


def emit(job_id: int, kind: str, data: dict[str, Any]) -> None:
    job = Job.objects.filter(pk=job_id)
    with transaction.atomic(savepoint=False):
        # The row lock lasts until commit, so events become visible in the order of their numbers.
        job.update(last_event=F("last_event") + 1)
        number = job.values_list("last_event", flat=True).get()
        Event.objects.create(job_id=job_id, number=number, kind=kind, data=data)
        transaction.on_commit(lambda: _wake(job_id))


def after(job_id: int, number: int) -> QuerySet[Event]:
    return Event.objects.filter(job_id=job_id, number__gt=number).order_by("number")


def group(job_id: int) -> str:
    return f"job.{job_id}"


def _wake(job_id: int) -> None:
    layer = get_channel_layer()
    if isinstance(layer, InMemoryChannelLayer):  # It would reach no other process.
        return
    try:
        async_to_sync(layer.group_send)(group(job_id), {"type": "job.wake"})
    except Exception as error:
        logger.warning("Could not wake the sockets of job %s; they will poll: %s", job_id, error)
