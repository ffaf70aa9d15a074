"""A process's connections to PostgreSQL, of which there are never more than a set number.

psycopg's own pool connects in the background and backs off. While the server is away every caller would
hang and then fail without the cause, and would go on failing for a while after it is back.
"""

import queue
import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

PATIENCE_SECONDS = 30

Connection = psycopg.Connection[Any]


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[Connection] = []
        # Unlike a semaphore, this may be added to by the garbage collector.
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(size):
            self.release()

    def take(self, connect: Callable[[], Connection]) -> Connection:
        """The borrower must `release`, whether or not it gives the connection back to `keep`."""
        try:
            self._permits.get(timeout=PATIENCE_SECONDS)
        except queue.Empty:
            raise psycopg.OperationalError(
                f"All {self._size} connections stayed busy for {PATIENCE_SECONDS} s. Raise PAWL_DATABASE_CONNECTIONS."
            ) from None
        try:
            return self._spare() or connect()
        except BaseException:
            self.release()
            raise

    def keep(self, connection: Connection) -> None:
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def release(self) -> None:
        self._permits.put(None)

    def close(self) -> None:
        while connection := self._spare():
            connection.close()

    def _spare(self) -> Connection | None:
        with suppress(IndexError):
            while _was_dropped(connection := self._idle.pop()):
                connection.close()
            return connection
        return None


def _was_dropped(connection: Connection) -> bool:
    """A server has nothing to say on an idle connection but goodbye."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))
