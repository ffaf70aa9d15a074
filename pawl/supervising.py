"""Keeping a worker alive beside the embedded server, and for no longer."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time

from workspaces.errors import PawlError

logger = logging.getLogger(__name__)

_READY = "ready"
_SECONDS_TO_STOP = 10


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


def report_ready(**_: object) -> None:
    print(_READY, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads the pipe any more, so it must not fill.


def stop_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)  # Returns when the supervisor's end closes, however it died.
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_STOP)
    os._exit(1)  # A job is stuck, and nobody else is left to end this process.
