"""One page of a list, at a cost that does not grow with the list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

ROWS = 50
COUNTED = 10_000
"""Counting reads every row, so it stops here."""

_PLACE = re.compile(r"([1-9][0-9]{0,6})(?:-(after|before)-([0-9]{1,18}))?")


@dataclass
class Page:
    """`previous` and `next` are values for `?page=`. In a list ordered by id they name the row to go on from,
    so that a far page is as quick as the first, and rows that arrive meanwhile shift nothing."""

    listed: QuerySet[Any]
    rows: list[Any]
    number: int
    has_next: bool
    counted: int

    @classmethod
    def at(cls, listed: QuerySet[Any], place: str, counted: int = COUNTED) -> "Page":
        """A place that is unreadable, or past the end, gives the first page."""
        found = _PLACE.fullmatch(place)
        number, side, pk = (int(found[1]), found[2], found[3]) if found else (1, None, None)
        if side and _is_by_id(listed):
            is_lower = (side == "after") == (listed.query.order_by == ("-pk",))
            beyond = listed.filter(pk__lt=pk) if is_lower else listed.filter(pk__gt=pk)
            rows = list(beyond[: ROWS + 1]) if side == "after" else list(beyond.reverse()[:ROWS])[::-1]
        else:
            side, rows = None, list(listed[(number - 1) * ROWS : number * ROWS + 1])
        if found and not rows:
            return cls.at(listed, "", counted)
        return cls(listed, rows[:ROWS], number, side == "before" or len(rows) > ROWS, counted)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def start(self) -> int:
        return (self.number - 1) * ROWS + 1

    @property
    def end(self) -> int:
        return self.start + len(self.rows) - 1

    @cached_property
    def total(self) -> str:
        return count(self.listed, self.counted)

    @property
    def previous(self) -> str:
        return self._place(self.number - 1, "before", self.rows[0]) if self.number > 2 else "1"

    @property
    def next(self) -> str:
        return self._place(self.number + 1, "after", self.rows[-1])

    def _place(self, number: int, side: str, row: Any) -> str:
        return f"{number}-{side}-{row.pk}" if _is_by_id(self.listed) else str(number)


def count(listed: QuerySet[Any], most: int = COUNTED) -> str:
    """Such as "1,200", or "10,000+"."""
    found = listed.order_by().values("pk")[: most + 1].count()
    return f"{most:,}+" if found > most else f"{found:,}"


def _is_by_id(listed: QuerySet[Any]) -> bool:
    return listed.query.order_by in (("pk",), ("-pk",))
