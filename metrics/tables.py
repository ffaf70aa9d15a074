"""Rows from JSON Lines, CSV or a workbook, as people really save them."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from skills.encodings import decode
from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import parse_json

FILE_BYTES = 128 * limits.MIB
UNPACKED_BYTES = 512 * limits.MIB
MOST_COLUMNS = 1_000
_HEADER_WITHIN = 30
_DELIMITERS = ",;\t|"
_FENCE = re.compile(r"```\w*")

Row = tuple[str, dict[str, Any]]
"""Where it stands, as "line 7", and its values by column."""

csv.field_size_limit(FILE_BYTES)


class NoHeader(Invalid):
    """No row names the needed columns, so the file may be of another kind."""


def read(data: bytes, needed: Collection[str]) -> Iterator[Row]:
    """Columns are named in lower case, with underscores for spaces. The header is the first row with all `needed`."""
    if len(data) > FILE_BYTES:
        raise TooLarge(f"The file is larger than {limits.size(FILE_BYTES)}. Split it.")
    if data.startswith(b"PK\x03\x04"):
        return _workbook(data, needed)
    text = decode(data)
    if text is None:
        raise Invalid("The file is neither text nor an xlsx workbook. Save it as JSON Lines, CSV or xlsx.")
    if not text.strip():
        raise Invalid("The file is empty.")
    tables = ((delimiter, _header(_csv(text, delimiter, strict=False), needed)) for delimiter in _DELIMITERS)
    table = max(((len(found), delimiter) for delimiter, found in tables if found), default=None)
    if table and not re.match(r"\s*(\{\s*\"|\[\s*\{)", text):
        return _under_header(_csv(_unfenced(text), table[1]), needed)
    if re.search(r"^[\s\[]*\{", text[:100_000], re.MULTILINE):
        return _json(text)
    raise _no_header(needed, text.strip().splitlines()[0])


def text_of(value: Any) -> str:
    """A cell as text. A spreadsheet turns 7 into 7.0, and JSON may hold anything."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def cell(row: Mapping[str, Any], column: str) -> str:
    return text_of(row.get(column)).strip()


def context_of(row: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """What the context column holds unless that is an object, and the fields of that object and of columns named
    context.KEY. Raises Invalid, as `parse_json` does, for text that only begins like an object."""
    value, text = row.get("context"), cell(row, "context")
    if isinstance(value, str) and text.startswith("{"):
        value = parse_json(text)
    flat = {key.removeprefix("context."): row[key] for key in row if key.startswith("context.") and cell(row, key)}
    return (None, value | flat) if isinstance(value, dict) else (value if text else None, flat)


def _unfenced(text: str) -> str:
    """A table pasted from a chat ends with a fence, which is no row."""
    return text.rstrip().removesuffix("```") if _FENCE.match(text.lstrip()) else text


def _column(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", text_of(name).strip("\ufeff \t\r\n\xa0").lower())


def _json(text: str) -> Iterator[Row]:
    lines = [line.lstrip("\ufeff").strip() for line in re.split(r"\r\n?|\n", text)]
    first = next(number for number, line in enumerate(lines) if re.match(r"\{|\[\s*(\{|$)", line))
    body = [(number, line) for number, line in enumerate(lines[first:], first + 1) if not _FENCE.fullmatch(line)]
    if lines[first].startswith("[") or lines[first] == "{":
        whole = _parsed("\n" * first + "\n".join(line for _, line in body), "The file")
        items = ((f"item {n}", item) for n, item in enumerate(whole if isinstance(whole, list) else [whole], 1))
    else:
        items = ((f"line {n}", _parsed(line.removesuffix(","), f"Line {n}")) for n, line in body if line)
    for place, item in items:
        if not isinstance(item, dict):
            raise Invalid(f"{place.capitalize()} must be an object, with a key for each column.")
        yield place, {_column(key): value for key, value in item.items()}


def _parsed(text: str, place: str) -> Any:
    try:
        return parse_json(text)
    except Invalid as error:
        raise Invalid(f"{place} is {error}.") from None


def _csv(text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[str, Sequence[Any]]]:
    reader = csv.reader(io.StringIO(text if strict else text[:200_000], newline=""), delimiter=delimiter, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield f"line {line}", [cell.replace("\r\n", "\n") for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"Line {line} is not valid CSV: {error}. Look for a quote that is not closed.") from None


def _workbook(data: bytes, needed: Collection[str]) -> Iterator[Row]:
    import openpyxl  # Slow to import, and seldom needed.

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > UNPACKED_BYTES:
            raise TooLarge(f"The workbook unpacks to more than {limits.size(UNPACKED_BYTES)}. Split it.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [
            sheet for sheet in book.worksheets if sheet.sheet_state == "visible" and _header(_cells(sheet), needed)
        ]
        if len(sheets) > 1:
            names = ", ".join(sheet.title for sheet in sheets)
            raise Invalid(f"Several sheets have the columns: {names}. Keep one, or put their rows together.")
        if not sheets:
            raise _no_header(needed, "")
        yield from _under_header(_narrow(_cells(sheets[0])), needed)
    except (Invalid, TooLarge):
        raise
    except Exception as error:  # A damaged workbook fails in many ways, and only once its rows are read.
        raise Invalid(f"The file is not a readable xlsx workbook ({error}). Save it again, or as CSV.") from None


def _cells(sheet: Any) -> Iterator[tuple[str, Sequence[Any]]]:
    from openpyxl.utils.escape import unescape

    def plain(value: Any) -> Any:
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        if isinstance(value, str):
            return unescape(value).replace("\r\n", "\n")
        if isinstance(value, int | float | None):
            return value
        return value.isoformat() if isinstance(value, date) else str(value)

    sheet.reset_dimensions()  # Some programs state a wrong size.
    for number, cells in enumerate(sheet.iter_rows(values_only=True), start=1):
        is_wide = any(cell is not None and str(cell).strip() for cell in cells[MOST_COLUMNS:])
        yield f"row {number}", [plain(cell) for cell in (cells if is_wide else cells[:MOST_COLUMNS])]


def _narrow(rows: Iterable[tuple[str, Sequence[Any]]]) -> Iterator[tuple[str, Sequence[Any]]]:
    for place, cells in rows:
        if len(cells) > MOST_COLUMNS:
            raise TooLarge(f"{place.capitalize()} has a value past column {MOST_COLUMNS:,}. Remove some columns.")
        yield place, cells


def _header(rows: Iterable[tuple[str, Sequence[Any]]], needed: Collection[str]) -> list[str]:
    headers = ([_column(cell) for cell in cells] for _, cells in islice(rows, _HEADER_WITHIN))
    return next((names for names in headers if set(needed) <= set(names)), [])


def _under_header(rows: Iterator[tuple[str, Sequence[Any]]], needed: Collection[str]) -> Iterator[Row]:
    names = _header(rows, needed)
    if twice := next((name for name, count in Counter(names).items() if name and count > 1), None):
        raise Invalid(f"The header has two columns named {twice}. Remove or rename one.")
    for place, cells in rows:
        filled = [bool(text_of(cell).strip()) for cell in cells]
        if any(filled[len(names) :]):
            raise Invalid(f"{place.capitalize()} has more cells than the header. Put quotes round text with a comma.")
        if any(filled) and [_column(cell) for cell in cells[: len(names)] if len(text_of(cell)) < 100] != names:
            yield place, {name: cells[at] if at < len(cells) else None for at, name in enumerate(names) if name}


def _no_header(needed: Collection[str], first_line: str) -> NoHeader:
    found = f" It begins {first_line[:80]!r}." if first_line else ""
    columns = f"the column{'s' * (len(needed) > 1)} {' and '.join(needed)}"
    return NoHeader(f"The file needs a header with {columns}, within its first {_HEADER_WITHIN} rows.{found}")
