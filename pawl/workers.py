"""Celery workers: being one, and keeping a pair of them alive beside the embedded server."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings

from pawl.celery import app
from runtime import jobs
from workspaces.errors import PawlError

logger = logging.getLogger(__name__)

_CONTROL_SLOTS = 4
_READY = "ready"
_SECONDS_TO_STOP = 10


def work(queues: Sequence[str], slots: int | None = None, *, supervised: bool = False) -> None:
    """Work until stopped. Threads, because a rollout spends its time waiting on a model or a sandbox."""
    if supervised:
        signals.worker_ready.connect(_report_ready)
        threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    signals.setup_logging.connect(_keep_djangos_logging)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Celery's objection to root is about pickled messages. Ours are a job's id, as JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    if jobs.ROLLOUTS in queues:
        queues = [*queues, jobs.EVOLUTION]
    app.Worker(
        hostname=f"{'+'.join(queues)}-{os.getpid()}@%h",
        queues=list(queues),
        pool_cls="threads",
        concurrency=slots or (settings.PAWL_ROLLOUT_SLOTS if jobs.ROLLOUTS in queues else _CONTROL_SLOTS),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


class Supervised:
    """A worker process that is started again if it dies, and that stops if this process does."""

    def __init__(self, queue: str) -> None:
        self.queue = queue
        self._stopping = threading.Event()
        self._process = self._start()

    def wait_until_ready(self) -> None:
        assert self._process.stdout is not None
        if not any(line.strip() == _READY for line in self._process.stdout):
            raise PawlError(f"The {self.queue} worker could not start. Its error is above.")
        threading.Thread(target=self._watch, daemon=True).start()

    def stop(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            self._process.terminate()

    def join(self) -> None:
        try:
            self._process.wait(timeout=_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _start(self) -> subprocess.Popen[str]:
        # -P: the folder that Pawl is run from may hold a `skills` or `traces` of the user's own.
        command = [sys.executable, "-P", "-m", "pawl", "worker", "--queue", self.queue, "--supervised"]
        # In a session of its own, so that Ctrl-C reaches it once, through `stop`.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
        )

    def _watch(self) -> None:
        while True:
            status = self._process.wait()
            if self._stopping.wait(1):
                return
            logger.warning("The %s worker ended with status %s, and is being started again", self.queue, status)
            self._process = self._start()


def _report_ready(**_: Any) -> None:
    print(_READY, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads the pipe any more, so it must not fill.


def _stop_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the supervisor's end closes, however it died.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)  # A job is stuck, and nobody else is left to end this process.


def _keep_djangos_logging(**_: Any) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""
