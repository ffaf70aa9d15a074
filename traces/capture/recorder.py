"""Recording calls after they have been answered, in a thread of its own, so that no fault here reaches an agent.

A call is in the journal until it is stored, and its key keeps it from being stored twice.
"""

import atexit
import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import compress, groupby, islice
from typing import TypeVar

from django.db import connection, transaction

from runtime.models import ModelCall
from traces.capture import filing, signals
from traces.capture.journal import Journal
from traces.capture.stitching import Stitch
from traces.capture.witnessing import Reading, Witnessed
from traces.models import Trace
from workspaces import limits, outages
from workspaces.errors import PawlError, TooLarge
from workspaces.locking import lock
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

T = TypeVar("T")

QUEUED_BYTES = 256 * limits.MIB
QUEUED_CALLS = 20_000
PATIENCE = 1.0
"""For how long a call waits for the one before it, which another process may be about to record."""
_GATHERING = 0.02
_BATCH = 50
_FLUSH_SECONDS = 20


@dataclass(frozen=True)
class _Entry:
    seen: Witnessed
    reading: Reading
    stitch: Stitch | None


class Recorder:
    def __init__(self) -> None:
        self._queue: list[Witnessed] = []
        self._unwritten: dict[int, Witnessed] = {}
        """By identity, oldest first."""
        self._bytes = self._hurrying = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._journal = Journal()
        self._inherited: list[uuid.UUID] | None = None
        """What an earlier process left in the journal, until that is queued. None before anyone has looked."""

    def resume(self) -> None:
        """Take over what a killed process left. Only the first call does anything."""
        if self._inherited is None:
            self._inherited = self._journal.keys()
            if self._inherited:
                self._start()

    def add(self, seen: Witnessed) -> None:
        seen.ended = time.monotonic()
        with self._changed:
            if self._bytes + seen.size > QUEUED_BYTES or len(self._unwritten) >= QUEUED_CALLS:
                _lament(seen, PawlError("the database is not keeping up"))
                return
            try:
                self._journal.write(seen)
            except OSError as error:
                logger.warning("A call to %s is kept only in memory: %s", seen.by.workspace, error)
            self._queue.append(seen)
            self._unwritten[id(seen)] = seen
            self._bytes += seen.size
            self._start()
            self._changed.notify_all()

    def is_behind(self, moment: float) -> bool:
        """Whether a call that had ended by then is still to be stored."""
        with self._changed:
            return bool(self._inherited) or any(seen.ended <= moment for seen in islice(self._unwritten.values(), 1))

    def flush(self) -> None:
        """Wait until all that was added is stored."""
        with self._changed:
            self._hurrying += 1
            self._changed.wait_for(lambda: not (self._inherited or self._unwritten), _FLUSH_SECONDS)
            self._hurrying -= 1

    def _start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="capture-recorder", daemon=True)
            self._thread.start()
            atexit.register(self.flush)

    def _inherit(self, keys: list[uuid.UUID]) -> None:
        # Long ended, so that none of them waits for a call before it.
        found = _insisting(partial(self._journal.read, keys, time.monotonic() - PATIENCE), "The journal was not read")
        with self._changed:
            self._queue[:0] = found
            self._unwritten = {id(seen): seen for seen in found} | self._unwritten
            self._bytes += sum(seen.size for seen in found)
            self._inherited = []
            self._changed.notify_all()

    def _run(self) -> None:
        if self._inherited:
            self._inherit(self._inherited)
        early: list[_Entry] = []
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue, PATIENCE / 10 if early else None)
            if len(self._queue) < _BATCH:
                time.sleep(_GATHERING)
            with self._changed:
                taken, self._queue = self._queue[:_BATCH], self._queue[_BATCH:]
            tried = {id(seen): seen for seen in (*taken, *(entry.seen for entry in early))}
            entries = sorted([*early, *filter(None, map(_read, taken))], key=lambda entry: entry.seen.by.workspace.pk)
            batches = groupby(entries, key=lambda entry: entry.seen.by.workspace)
            early = []
            for workspace, batch in batches:
                write = partial(self._write, workspace, list(batch))
                early += _insisting(write, f"Some calls to {workspace} were not recorded")
            finished = tried.keys() - {id(entry.seen) for entry in early}
            for done in finished:
                self._journal.erase(tried[done].key)
            with self._changed:
                for done in finished:
                    self._bytes -= self._unwritten.pop(done).size
                self._changed.notify_all()

    def _write(self, workspace: Workspace, entries: list[_Entry]) -> list[_Entry]:
        """Returns those that must wait."""
        with transaction.atomic():
            lock(workspace)
            stored = workspace.model_calls.filter(key__in=[entry.seen.key for entry in entries])
            keys = set(stored.values_list("key", flat=True))
            entries = [entry for entry in entries if entry.seen.key not in keys]
            is_done = [self._file(workspace, entry) for entry in entries]
            # Copies, because a row keeps the id that it got in a transaction which then failed.
            ModelCall.objects.bulk_create(copy(entry.reading.row) for entry in compress(entries, is_done))
        return [entry for entry, done in zip(entries, is_done, strict=True) if not done]

    def _file(self, workspace: Workspace, entry: _Entry) -> bool:
        """False if it is to wait."""
        if entry.stitch is None:
            return True
        try:
            with transaction.atomic():
                found = filing.Filing(workspace, entry.stitch)
                is_late = time.monotonic() > entry.seen.ended + PATIENCE
                if is_late and found.was_overtaken():
                    return True
                if found.is_early and not (is_late or self._hurrying):
                    return False
                trace = found.store(entry.reading.setting, entry.seen.task)
            tell = partial(signals.captured.send_robust, Trace, workspace=workspace, trace=trace, task=entry.seen.task)
            transaction.on_commit(tell)
        except Exception as error:
            if outages.cause_of(error):
                raise
            _lament(entry.seen, error)
        return True


def _insisting(work: Callable[[], list[T]], complaint: str) -> list[T]:
    """Try for as long as the database is away or full. Any other error gives nothing."""
    while True:
        try:
            return work()
        except Exception as error:
            with suppress(Exception):
                connection.close()
            if not outages.cause_of(error):
                logger.exception(complaint)
                return []
        time.sleep(PATIENCE)


def _read(seen: Witnessed) -> _Entry | None:
    try:
        if (reading := seen.read()) is None:
            return None
        if len(seen.request) > limits.TRACE_BYTES:
            _lament(seen, TooLarge(f"its conversation has outgrown {limits.size(limits.TRACE_BYTES)}"))
            return _Entry(seen, reading, None)
        return _Entry(seen, reading, Stitch(reading.exchange) if reading.exchange else None)
    except Exception as error:
        _lament(seen, error)
        return None


def _lament(seen: Witnessed, error: Exception) -> None:
    is_expected = isinstance(error, PawlError)
    logger.warning("A call to %s was not recorded: %s", seen.by.workspace, error, exc_info=not is_expected)
