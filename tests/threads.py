"""Doing things at the same moment, and waiting for what another thread or process does."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(count, work):
    """The results of work(0) to work(count - 1), each on a thread and a database connection of its own."""
    start = threading.Barrier(count)

    def run(number):
        try:
            start.wait()
            return work(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def until(look, seconds=90):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return found
