"""The kinds of job. Each app registers its own in its tasks.py."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from runtime.jobs.context import Context

CONTROL = "control"
"""Work that touches git, which lives on one host."""
ROLLOUTS = "rollouts"
"""Work that needs only the database and storage, and may run anywhere."""
EVOLUTION = "evolution"
"""The same, but nobody is waiting for it: it has slots of its own, and gives way at the provider."""
QUEUES = (CONTROL, ROLLOUTS, EVOLUTION)


class Wait(Enum):
    FOR_CHILDREN = "wait"


WAIT = Wait.FOR_CHILDREN

Handler = Callable[[Context], dict[str, Any] | Wait]
"""Returns the job's result, or WAIT. It may be run again from the top at any point, so it starts
by reading what is already stored."""


@dataclass(frozen=True)
class Kind:
    handler: Handler
    queue: str
    seconds: float


KINDS: dict[str, Kind] = {}


def kind(name: str, *, queue: str, seconds: float) -> Callable[[Handler], Handler]:
    """Register a handler, with the time that one stretch of its work may take."""

    def register(handler: Handler) -> Handler:
        KINDS[name] = Kind(handler, queue, seconds)
        return handler

    return register
