"""Files of tasks: Pawl's own columns, and those of HumanEval, MBPP+ and Spider."""

import gzip
import io
import zlib
from collections.abc import Iterator

from evolution.task import Task
from evolution.task_files import columns, programs, spider
from metrics import tables
from skills.files import Files
from workspaces import limits
from workspaces.errors import Invalid, TooLarge

MOST_TASKS = 50_000
TASK_CHARACTERS = 2 * limits.MIB

_HEADERS = (["input"], ["prompt", "entry_point"], ["question", "db_id"])


def read(data: bytes, main: Files) -> list[tuple[str, Task]]:
    """Each task with its place in the file, as "line 7". Its id is empty if the file gives none."""
    found: list[tuple[str, Task]] = []
    databases = spider.Databases(main)
    for place, row in _rows(_unpacked(data)):
        if len(found) == MOST_TASKS:
            raise TooLarge(f"The file holds more than {MOST_TASKS:,} tasks. Take a sample of them.")
        try:
            task = columns.task_of(programs.adapted(row) or spider.adapted(row, databases) or row)
        except Invalid as error:
            raise Invalid(f"{place.capitalize()} {error}") from None
        if len(task.input) + len(task.target) + len(tables.text_of(task.context)) > TASK_CHARACTERS:
            raise TooLarge(f"{place.capitalize()} holds more than {TASK_CHARACTERS:,} characters. Shorten it.")
        found.append((place, task))
    if not found:
        raise Invalid("The file has a header but no tasks. Add a row for each task, with its input.")
    return found


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(tables.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Invalid(f"The file is a damaged gzip archive ({error}). Fetch or pack it again.") from None


def _rows(data: bytes) -> Iterator[tables.Row]:
    refusals = []
    for header in _HEADERS:
        try:
            rows = tables.read(data, header)
            first = next(rows, None)
        except Invalid as error:
            refusals.append(error)
            continue
        if first:
            yield first
            yield from rows
        return
    # A complaint about a row means that its header was found, and so says more.
    raise next((error for error in refusals if not isinstance(error, tables.NoHeader)), refusals[0])
