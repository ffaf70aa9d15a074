"""Holding all workers together to a model's limits.

A place is a pending row in the ledger, so a killed worker's places are free again when its leases lapse.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from runtime import jobs, ledger, pacing, prepared, sealing
from runtime.chat import ChatRequest
from runtime.models import Job, ModelCall, ModelSetting, Throttle

_CHECK_EVERY = 0.25


@dataclass(eq=False)
class _Waiter:
    caller: pacing.Caller
    nudged: threading.Event = field(default_factory=threading.Event)


class _Line:
    """This process's callers of one model. Only the first asks the database."""

    def __init__(self) -> None:
        self._waiters: list[_Waiter] = []

    @property
    def first(self) -> _Waiter | None:
        return min(self._waiters.copy(), key=lambda waiter: waiter.caller.rank, default=None)

    def nudge(self) -> None:
        if first := self.first:
            first.nudged.set()

    @contextmanager
    def joined(self, caller: pacing.Caller) -> Iterator[_Waiter]:
        self._waiters.append(waiter := _Waiter(caller))
        try:
            yield waiter
        finally:
            self._waiters.remove(waiter)
            self.nudge()


# By cap too, or a role with a low one would hold up the others.
_lines: defaultdict[tuple[str, int], _Line] = defaultdict(_Line)


@contextmanager
def admitted(job: Job, setting: ModelSetting, request: ChatRequest, check: Callable[[], None]) -> Iterator[ModelCall]:
    """Wait for a turn, and yield the call's row in the ledger. Settle it before leaving."""
    key = _key_of(setting)
    line = _lines[key, setting.concurrency]
    caller = pacing.Caller(job.queue == jobs.EVOLUTION, time.time(), setting.concurrency, setting.requests_per_minute)
    with line.joined(caller) as waiter:
        while True:
            check()
            waiter.nudged.clear()
            wait = _CHECK_EVERY
            if line.first is waiter:
                with transaction.atomic():
                    if not (wait := _ask(key, caller, setting.timeout)):
                        call = ledger.reserve(job, setting, request, throttle=key)
                        break
            waiter.nudged.wait(wait)
    try:
        yield call
    finally:
        line.nudge()


@transaction.atomic
def pause(key: str, seconds: float) -> None:
    """Let no worker call the model for this long."""
    pace = _lock(key)
    _store(key, replace(pace, paused_until=max(pace.paused_until, time.time() + seconds)))


def _key_of(setting: ModelSetting) -> str:
    """Providers limit each account apart. A key that cannot be read raises here, before it costs anything."""
    account = str([*setting.identity, sealing.unseal(setting.sealed_key)])
    return salted_hmac("runtime.throttles", account, algorithm="sha256").hexdigest()


def _ask(key: str, caller: pacing.Caller, timeout: int) -> float:
    before = _lock(key)
    # An older row is of a call that ended while the database was away.
    oldest = timezone.now() - timedelta(seconds=timeout + settings.PAWL_LEASE_SECONDS)
    pace, wait = pacing.ask(before, caller, len(_open_calls(key, oldest)), time.time())
    if pace != before:
        _store(key, pace)
    return wait


def _lock(key: str) -> pacing.Pace:
    while not (states := _locked_state(key)):
        Throttle.objects.get_or_create(key=key)
    return pacing.Pace(**states[0])


def _store(key: str, pace: pacing.Pace) -> None:
    prepared.save(Throttle(key, asdict(pace)), "state")


@prepared.select
def _locked_state(key: str) -> QuerySet[Throttle, Any]:
    return Throttle.objects.select_for_update().filter(key=key).values_list("state", flat=True)


@prepared.select
def _open_calls(key: str, since: datetime) -> QuerySet[ModelCall, int]:
    pending = ModelCall.objects.filter(state=ModelCall.State.PENDING, throttle=key, created_at__gt=since)
    return pending.values_list("pk", flat=True)
