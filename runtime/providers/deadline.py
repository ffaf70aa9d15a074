"""A wall-clock limit on a blocking call.

The SDKs' time-outs bound each read, so a server that trickles bytes never trips them. The call runs in
a thread of its own instead, which the caller can walk away from.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from runtime.providers.errors import ProviderError

T = TypeVar("T")

_CHECK_EVERY = 0.2


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Seconds left. Raises when there are none, or when the caller has stopped waiting."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> ProviderError:
        return ProviderError(f"The call timed out: no complete reply within {self._seconds:g} s")

    def run(self, work: Callable[[], T], check: Callable[[], None]) -> T:
        outcome: Future[T] = Future()

        def settle() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        check()
        # A pool's threads are joined at exit, so a hung call would keep the process alive.
        threading.Thread(target=settle, name="model-call", daemon=True).start()
        try:
            while not wait([outcome], min(_CHECK_EVERY, self.remaining())).done:
                check()
        finally:
            self._end = 0.0
        return outcome.result()
