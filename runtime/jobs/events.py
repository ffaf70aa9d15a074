"""A job's numbered events. They are rows; the channel layer only tells sockets to look."""

import asyncio
import logging
import queue
import threading
import time
from typing import Any

from channels.layers import InMemoryChannelLayer, get_channel_layer
from django.db import transaction
from django.db.models import F, QuerySet

from runtime import prepared
from runtime.models import Event, Job

logger = logging.getLogger(__name__)

_GATHER_SECONDS = 0.1

_news: queue.SimpleQueue[int] = queue.SimpleQueue()
_teller = threading.Lock()  # Taken for good by whoever starts the thread.


def emit(job_id: int, kind: str, data: dict[str, Any]) -> None:
    with transaction.atomic(savepoint=False):
        # The row lock lasts until commit, so events become visible in the order of their numbers.
        _count_event(job_id)
        [number] = _last_event(job_id)
        prepared.insert(Event(job_id=job_id, number=number, kind=kind, data=data))
        transaction.on_commit(lambda: _wake(job_id))


def after(job_id: int, number: int) -> QuerySet[Event]:
    return Event.objects.filter(job_id=job_id, number__gt=number).order_by("number")


def group(job_id: int) -> str:
    return f"job.{job_id}"


@prepared.update
def _count_event(job_id: int) -> prepared.Change:
    return Job.objects.filter(pk=job_id), {"last_event": F("last_event") + 1}


@prepared.select
def _last_event(job_id: int) -> QuerySet[Job, int]:
    return Job.objects.filter(pk=job_id).values_list("last_event", flat=True)


def _wake(job_id: int) -> None:
    if not isinstance(get_channel_layer(), InMemoryChannelLayer):  # That one would reach no other process.
        _news.put(job_id)
        if _teller.acquire(blocking=False):
            threading.Thread(target=_tell, name="events", daemon=True).start()


def _tell() -> None:
    """On one loop, which keeps its connection, and once for a burst, after which every socket asks the database."""
    loop = asyncio.new_event_loop()
    while True:
        job_ids = {_news.get()}
        while not _news.empty():
            job_ids.add(_news.get())
        try:
            for job_id in job_ids:
                loop.run_until_complete(get_channel_layer().group_send(group(job_id), {"type": "job.wake"}))
        except Exception as error:
            logger.warning("Could not wake the sockets; they will poll: %s", error)
        time.sleep(_GATHER_SECONDS)
