"""Telling someone who waits for a job that no worker is there to run it."""

import time
from collections.abc import Callable
from typing import Any

from pawl.cli.output import note

SECONDS = 3.0


class Vigil:
    def __init__(self, get: Callable[[str], Any], job_id: int) -> None:
        self._get, self._path = get, f"jobs/{job_id}/"
        self._looked, self._said = time.monotonic(), ""

    def look(self) -> None:
        if time.monotonic() - self._looked < SECONDS:
            return
        self._looked, warning = time.monotonic(), self._get(self._path).get("warning", "")
        if warning and warning != self._said:
            note(f"Warning: {warning}")
        self._said = warning
