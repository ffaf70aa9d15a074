"""The cells of a workbook, as text that is equal where a person would call the cells equal."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import Any

from metrics.tables import UNPACKED_BYTES
from workspaces.errors import Invalid

MOST_CELLS = 1_000_000

Cell = tuple[str, int, int]
"""Its sheet, row and column."""

_RANGE = re.compile(r"\s*(?:'([^']+)'!|([^!,']+)!)?([A-Za-z$\d]+(?::[A-Za-z$\d]+)?)\s*(?:,|$)")


def read(data: bytes) -> tuple[list[str], dict[Cell, str]]:
    """The sheets' names and the cells that hold something. A formula that was never calculated stands as written."""
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > UNPACKED_BYTES:
            raise Invalid("unpacks to too much")
        with warnings.catch_warnings(action="ignore"):
            sheets, written = _cells(data, calculated=False)
            has_formulas = any(text.startswith("=") for text in written.values())
            return sheets, written | _cells(data, calculated=True)[1] if has_formulas else written
    except Invalid:
        raise
    except Exception:  # A damaged workbook fails in many ways.
        raise Invalid("is not a readable xlsx workbook") from None


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{round(value, 9) + 0.0:.0f}" if round(value, 9).is_integer() else f"{value:.10g}"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date) else "" if value is None else str(value).strip()


def name_of(cell: Cell) -> str:
    from openpyxl.utils import get_column_letter

    return f"{cell[0]}!{get_column_letter(cell[2])}{cell[1]}"


def ranges(text: str, first_sheet: str) -> Iterator[tuple[str, int, int, int, int]]:
    """Each range in text like `Totals!B2:C9, D4`, as its sheet, first row, first column, last row and last column."""
    from openpyxl.utils import range_boundaries

    at = 0
    while at < len(text):
        try:
            if not (found := _RANGE.match(text, at)):
                raise ValueError
            left, top, right, bottom = range_boundaries(found[3].upper())
        except ValueError:
            raise Invalid(f"{text[:60]!r} does not name cells. Write them like Totals!B2:C9.") from None
        yield (found[1] or found[2] or first_sheet).strip(), top or 1, left or 1, bottom or 2**20, right or 2**14
        at = found.end()


def within(text: str, first_sheet: str) -> Callable[[Cell], bool]:
    """With no text, every cell is."""
    boxes = list(ranges(text, first_sheet))
    return lambda cell: (
        not boxes
        or any(
            cell[0] == sheet and top <= cell[1] <= bottom and left <= cell[2] <= right
            for sheet, top, left, bottom, right in boxes
        )
    )


def _cells(data: bytes, *, calculated: bool) -> tuple[list[str], dict[Cell, str]]:
    import openpyxl  # Slow to import, and seldom needed.

    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=calculated)
    found, count = {}, 0
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size.
        for row, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            if (count := count + (len(values) or 1)) > MOST_CELLS:
                raise Invalid(f"has more than {MOST_CELLS:,} cells")
            texts = enumerate((plain(getattr(value, "text", value)) for value in values), start=1)
            found.update({(sheet.title, row, column): text for column, text in texts if text})
    return [sheet.title for sheet in book.worksheets], found
