"""Choosing what a worker runs next. Each queue has slots of its own, and workspaces share them evenly."""

import itertools
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from django.db import InterfaceError, OperationalError, connection
from django.db.models import Count, OuterRef, QuerySet

from runtime import prepared
from runtime.jobs import lifecycle
from runtime.models import Job
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

POLL_SECONDS = 1.0
"""How long a job waits for a free slot's notice if the broker loses the message."""


class Dealer:
    """Claims a queue's jobs: always the oldest of the workspace that has the fewest running, on any worker."""

    def __init__(self, queue: str) -> None:
        self.queue = queue
        self._turns = itertools.count(1)
        self._last_turn: dict[int, int] = {}
        """Breaks ties, or a single slot would always go to the same workspace."""

    def deal(self, slots: int) -> Iterator[Job]:
        waiting = _waiting(self.queue)
        running = Counter(dict(_running(self.queue)) if len(waiting) > 1 else {})
        while slots and waiting:
            workspace = min(waiting, key=lambda pk: (running[pk], self._last_turn.get(pk, 0)))
            wanted = 1 if len(waiting) > 1 else slots
            claimed = lifecycle.claim_oldest(self.queue, workspace, wanted)
            if len(claimed) < wanted:
                waiting.remove(workspace)
            running[workspace] += len(claimed)
            self._last_turn[workspace] = next(self._turns)
            slots -= len(claimed)
            yield from claimed


@prepared.select
def _waiting(queue: str) -> QuerySet[Workspace, int]:
    queued = lifecycle.oldest_first(Job.objects.filter(state=Job.State.QUEUED), queue, OuterRef("pk"))
    return Workspace.objects.alias(oldest=queued.values("pk")[:1]).filter(oldest__gt=0).values_list("pk", flat=True)


@prepared.select
def _running(queue: str) -> QuerySet[Job, tuple[int, int]]:
    return Job.objects.filter(state=Job.State.RUNNING, queue=queue).values_list("workspace").annotate(Count("pk"))


class Crew:
    """The threads that work on one queue. Threads, because a rollout spends its time waiting."""

    def __init__(self, queue: str, slots: int, perform: Callable[[Job], None]) -> None:
        self.queue, self.slots = queue, slots
        self.busy: set[object] = set()
        self._perform = perform
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._dispatch, name=f"dispatch-{queue}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()

    def join(self) -> None:
        self._thread.join()

    def _dispatch(self) -> None:
        dealer = Dealer(self.queue)
        with ThreadPoolExecutor(self.slots, self.queue) as threads:
            while not self._stopping.is_set():
                self._woken.clear()
                try:
                    for job in dealer.deal(free) if (free := self.slots - len(self.busy)) else ():
                        self.busy.add(slot := object())  # Not the job: one that was handed on may come back.
                        threads.submit(self._run, job, slot)
                except Exception as error:
                    report(f"Looking for {self.queue} jobs", error)
                    self._stopping.wait(POLL_SECONDS)
                self._woken.wait(POLL_SECONDS)
        connection.close()

    def _run(self, job: Job, slot: object) -> None:
        try:
            self._perform(job)
        except Exception as error:
            report(str(job), error)
        finally:
            self.busy.remove(slot)
            self.wake()


def report(what: str, error: Exception) -> None:
    """Log a failure that will be tried again, and drop this thread's connection, which may be its cause."""
    is_outage = isinstance(error, OperationalError | InterfaceError)
    logger.error("%s failed, and will be tried again: %s", what, error, exc_info=None if is_outage else error)
    connection.close()
