"""A query's result in a few numbers, the same on every engine, so that no result need be kept."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

MOST_ROWS = 100_000


def summarise(width: int, rows: Iterable[Sequence[Any]], kept: int) -> dict[str, Any]:
    """Four digests: of the result as it stands, and whatever the order of its rows, its columns, or both."""
    exact: list[bytes] = []
    loose: list[bytes] = []
    first: list[list[str]] = []
    nulls = [0] * width
    for row in itertools.islice(rows, MOST_ROWS):
        cells = [_cell(value) for value in row]
        exact.append(hashlib.sha1(ascii(cells).encode()).digest())
        loose.append(hashlib.sha1(ascii(sorted(cells)).encode()).digest())
        if len(first) < kept:
            first.append([cell[:255] for cell in cells[:12]])
        for column, value in enumerate(row):
            nulls[column] += value is None
    return {
        "width": width,
        "height": len(exact),
        "distinct": len(set(exact)),
        "in_order": hashlib.sha1(b"".join(exact)).hexdigest(),
        "rows": hashlib.sha1(b"".join(sorted(exact))).hexdigest(),
        "values": hashlib.sha1(b"".join(sorted(loose))).hexdigest(),
        "values_in_order": hashlib.sha1(b"".join(loose)).hexdigest(),
        "nulls": nulls,
        "first": first,
    }


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, (float, Decimal)):
        number = float(value)
        return str(int(number)) if number.is_integer() else f"{number:.9g}"
    return str(value)
