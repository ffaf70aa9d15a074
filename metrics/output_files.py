"""Files of outputs, and files of labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from metrics import tables
from metrics.digests import digest_of
from metrics.outputs import Output
from metrics.tables import cell, text_of
from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import storable

MOST_OUTPUTS = 50_000
OUTPUT_CHARACTERS = 2 * limits.MIB
LONGEST_ID = 200
LONGEST_REASON = 1_000

_SPELLINGS = {
    **dict.fromkeys(["pass", "passed", "true", "yes", "y"], 1.0),
    **dict.fromkeys(["fail", "failed", "false", "no", "n"], 0.0),
}


@dataclass(frozen=True)
class Opinion:
    """A label before it is stored."""

    passing: float
    """1 for a pass and 0 for a fail. Between them is a soft label: the chance that the output is good."""
    reason: str = ""


@dataclass(frozen=True)
class Entry:
    output: Output
    opinion: Opinion | None = None


def read_outputs(data: bytes, *, labelled: bool = True) -> list[Entry]:
    """Columns other than an output's own are dropped, so that no op can see them."""
    entries: dict[str, tuple[str, Entry]] = {}
    for number, (place, row) in enumerate(tables.read(data, ["output"]), start=1):
        if number > MOST_OUTPUTS:
            raise TooLarge(f"The file holds more than {MOST_OUTPUTS:,} outputs. Split it.")
        entry = Entry(_output(place, row, number), _opinion(place, row) if labelled else None)
        first, earlier = entries.setdefault(entry.output.id, (place, entry))
        if earlier != entry:
            raise Invalid(f"{first.capitalize()} and {place} both have the id {entry.output.id!r}. Give each its own.")
    if not entries:
        raise Invalid("The file has a header but no outputs.")
    return [entry for _, entry in entries.values()]


def read_labels(data: bytes) -> Iterator[tuple[str, str, Opinion]]:
    """Each label with its place in the file and its output's id. A row with no label is passed over."""
    for place, row in tables.read(data, ["id", "label"]):
        if not (key := _name(place, row, "id")):
            raise Invalid(f"{place.capitalize()} has no id.")
        if opinion := _opinion(place, row):
            yield place, key, opinion


def passing_of(label: Any) -> float:
    word = text_of(label).strip().lower()
    try:
        chance = _SPELLINGS[word] if word in _SPELLINGS else float(word.replace(",", "."))
    except ValueError:
        chance = -1.0
    if not 0 <= chance <= 1:
        raise Invalid(
            f"{word[:40]!r} is not a label. Write pass or fail, true or false, yes or no, or a number from 0 to 1."
        )
    return chance


def _output(place: str, row: Mapping[str, Any], number: int) -> Output:
    if "output" not in row:
        raise Invalid(f'{place.capitalize()} has no "output". It has {", ".join(list(row)[:10]) or "no keys"}.')
    given, text, context = text_of(row.get("input")), text_of(row["output"]), _context(place, row)
    if len(given) + len(text) + len(text_of(context)) > OUTPUT_CHARACTERS:
        raise TooLarge(
            f"{place.capitalize()} holds more than {OUTPUT_CHARACTERS:,} characters, the limit for an output. "
            "Shorten or remove it."
        )
    key = _name(place, row, "id") or str(number)
    task = _name(place, row, "task_id") or digest_of([given, context] if given else key)[:16]
    return Output(key, task, given, text, context)


def _name(place: str, row: Mapping[str, Any], column: str) -> str:
    name = storable(cell(row, column))
    if len(name) > LONGEST_ID:
        raise Invalid(f"The {column} on {place} is longer than {LONGEST_ID} characters. Shorten it.")
    return name


def _context(place: str, row: Mapping[str, Any]) -> dict[str, Any]:
    try:
        text, fields = tables.context_of(row)
    except Invalid as error:
        raise Invalid(f"The context on {place} is {error}.") from None
    return fields if text is None else {"text": text} | fields


def _opinion(place: str, row: Mapping[str, Any]) -> Opinion | None:
    if not cell(row, "label"):
        return None
    try:
        return Opinion(passing_of(row["label"]), cell(row, "reason")[:LONGEST_REASON])
    except Invalid as error:
        raise Invalid(f"{place.capitalize()}: {error}") from None
