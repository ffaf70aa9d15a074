import time
from collections.abc import Iterator
from typing import TypeVar

from django.db.models import Model, QuerySet

from runtime import jobs

BATCH = 200
_PAUSE_SECONDS = 0.05

M = TypeVar("M", bound=Model)


def batches(context: jobs.Context, rows: QuerySet[M]) -> Iterator[QuerySet[M]]:
    """Each batch keeps the conditions of `rows`, so they are tested again when it is used."""
    after = 0
    while ids := list(rows.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:BATCH]):
        context.check()
        if after:
            time.sleep(_PAUSE_SECONDS)  # SQLite has one writer at a time, and other processes only poll for a turn.
        yield rows.filter(pk__in=ids)
        after = ids[-1]
