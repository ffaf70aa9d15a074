"""A job's events, read once for all the sockets of this process that follow it.

The channel layer only says when to look. A feed also looks now and then by itself, so it loses nothing
when a message is dropped or Redis is away.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from channels.db import database_sync_to_async
from channels.layers import get_channel_layer
from django.conf import settings

from runtime.jobs import events
from runtime.models import Job
from workspaces.models import AuditEntry
from workspaces.rows import one

logger = logging.getLogger(__name__)

BATCH = 500
_GATHERING, _GATHERING_A_FOLLOWER = 0.05, 0.005
"""Seconds between looks. A crowd is told less often, which leaves the process time to draw its pages."""
_RECENT_ENTRIES = 100
_ENDS_ACCESS = ("token.revoke", "member.", "account.", "password.", "session.", "identity.disconnect")


@dataclass(frozen=True)
class Batch:
    after: int
    through: int
    events: list[Any]
    """Those numbered above `after`, up to `through`."""
    is_open: bool
    audited: int
    """The newest of the audit log's recent entries that may have ended someone's access, or 0."""

    @property
    def is_full(self) -> bool:
        return len(self.events) == BATCH


class _Feed:
    def __init__(self, job_id: int, after: int) -> None:
        self.job_id = job_id
        self.followers = 0
        self.latest: Batch | None = None
        self.renewed = asyncio.Event()
        """Set, and replaced, after each look."""
        self._woken = asyncio.Event()
        self.tasks = [asyncio.create_task(work) for work in (self._listen(), self._look(after))]

    async def _look(self, after: int) -> None:
        while True:
            self._woken.clear()
            try:
                self.latest = await _read(self.job_id, after)
                after = self.latest.through
            except Exception:  # Each follower will read for itself, and meet the error if it lasts.
                self.latest = None
            self.renewed.set()
            self.renewed = asyncio.Event()
            await asyncio.sleep(max(_GATHERING, _GATHERING_A_FOLLOWER * self.followers))
            if not (self.latest and self.latest.is_full):
                with suppress(TimeoutError):
                    async with asyncio.timeout(settings.PAWL_EVENT_POLL_SECONDS):
                        await self._woken.wait()

    async def _listen(self) -> None:
        layer, group = get_channel_layer(), events.group(self.job_id)
        channel = await layer.new_channel()
        try:
            while True:
                try:
                    await layer.group_add(group, channel)
                    while True:
                        self._woken.set()
                        await layer.receive(channel)
                except Exception as error:
                    logger.warning("The sockets of job %s cannot be woken, and will poll: %s", self.job_id, error)
                    await asyncio.sleep(settings.PAWL_EVENT_POLL_SECONDS)
        finally:
            with suppress(Exception):
                await layer.group_discard(group, channel)


_feeds: dict[int, _Feed] = {}


async def follow(job_id: int, after: int) -> AsyncGenerator[Batch, None]:
    """Every event above `after`, once and in order, until the job's last. A look that finds none yields too."""
    feed = _feeds[job_id] = _feeds.get(job_id) or _Feed(job_id, after)
    feed.followers += 1
    try:
        while True:
            renewed, shared = feed.renewed, feed.latest
            is_in_step = shared and shared.after <= after <= shared.through
            batch = shared if shared and is_in_step else await _read(job_id, after)
            yield replace(batch, events=batch.events[after - batch.after :])
            after = max(after, batch.through)
            if not (batch.is_open or batch.is_full):
                return
            if batch is shared or not batch.is_full:
                await renewed.wait()
    finally:
        feed.followers -= 1
        if not feed.followers:
            for task in _feeds.pop(job_id).tasks:
                task.cancel()


@partial(database_sync_to_async, thread_sensitive=False)  # Not behind every socket's check of its access.
def _read(job_id: int, after: int) -> Batch:
    # The state is read first: a job that is over by then has all its events stored.
    job = one(Job.objects.only("state", "last_event"), "job", pk=job_id)
    found = list(events.after(job_id, after).values("number", "kind", "data")[:BATCH])
    through = found[-1]["number"] if found else min(after, job.last_event)
    recent = AuditEntry.objects.order_by("-pk").values_list("pk", "action")[:_RECENT_ENTRIES]
    audited = next((pk for pk, action in recent if action.startswith(_ENDS_ACCESS)), 0)
    return Batch(after, through, found, job.is_open, audited)
