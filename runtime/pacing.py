"""Whose turn it is to call a model. Times are seconds since the epoch, so that hosts can share them."""

from dataclasses import dataclass, replace

POLL = 0.1
"""How often a caller that waits for a place asks again."""
QUIET = 6.0
"""Evolution keeps to a quarter of a model's places until no other call has come for up to this long."""

_CLAIM = 1.0


@dataclass(frozen=True)
class Caller:
    gives_way: bool
    since: float
    concurrency: int
    per_minute: int | None = None

    @property
    def rank(self) -> list[float]:
        """The lowest goes first."""
        return [self.gives_way, self.since]


@dataclass(frozen=True)
class Pace:
    paused_until: float = 0
    """As the provider asked."""
    next_start: float = 0
    """For callers with a rate. Starts are spaced evenly, because providers count in less than minutes."""
    urgent_until: float = 0
    first: list[float] | None = None
    """The rank of the best caller that is waiting anywhere. A place is kept for it while it goes on asking."""
    first_until: float = 0


def ask(pace: Pace, caller: Caller, open_calls: int, now: float) -> tuple[Pace, float]:
    """The pace from now on, and the seconds until the caller should ask again. Zero lets it call."""
    if not caller.gives_way and pace.urgent_until < now + QUIET / 2:
        pace = replace(pace, urgent_until=now + QUIET)
    is_behind = pace.first is not None and now < pace.first_until and pace.first < caller.rank
    places = caller.concurrency // (4 if caller.gives_way and now < pace.urgent_until else 1)
    wait = max(pace.paused_until, pace.next_start if caller.per_minute else 0, now) - now
    if open_calls + is_behind >= places or (is_behind and caller.per_minute):
        wait = max(wait, POLL)

    if wait and not is_behind and (pace.first != caller.rank or pace.first_until < now + _CLAIM * 0.75):
        pace = replace(pace, first=caller.rank, first_until=now + _CLAIM)
    if not wait and pace.first == caller.rank:
        pace = replace(pace, first=None)
    if not wait and caller.per_minute:
        pace = replace(pace, next_start=now + 60 / caller.per_minute)
    return pace, min(wait, _CLAIM / 4)
