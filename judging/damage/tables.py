"""Columns lost from a Markdown, CSV or TSV table, which are too few words to show as a large loss."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from judging.damage.finding import Damage, damage
from judging.damage.markdown import Line
from judging.damage.revisions import Edit, Revision, Text
from judging.damage.wording import words

LEAST_ROWS = 2  # Clearing a cell of one row is an ordinary edit.
MOVED_SHARE = 0.8
CANDIDATES = 8  # Old rows to compare with, for each cell.
MOST_CELLS = 200

_PIPE = re.compile(r"(?<!\\)\|")
_SEPARATORS = {".csv": re.compile("[,;]"), ".tsv": re.compile("\t")}


@dataclass(frozen=True)
class _Row:
    line: Line
    cells: Counter[str]  # Those that hold words.

    def within(self, other: "_Row") -> bool:
        return all(other.cells[cell] >= count for cell, count in self.cells.items())


def check(file: Revision, edit: Edit) -> Iterator[Damage]:
    holders: dict[str, list[_Row]] = {}
    for row in _rows(file.old, file.removed):
        for cell in row.cells:
            holders.setdefault(cell, []).append(row)
    if not holders:
        return
    narrowed: set[int] = set()
    used: set[int] = set()
    lost: list[str] = []
    for row in _rows(file.new, file.added):
        candidates = min((holders.get(cell, []) for cell in row.cells), key=len)[:CANDIDATES]
        supersets = [old for old in candidates if old.line.number not in used and row.within(old)]
        if not supersets:
            continue
        closest = min(supersets, key=lambda old: len(old.cells))
        used.add(closest.line.number)
        if missing := closest.cells - row.cells:
            narrowed.add(row.line.number)
            lost += words(" ".join(missing))
    if len(narrowed) < LEAST_ROWS:
        return
    nearby = {word for line in file.added if line.number not in narrowed for word in words(line.text)}
    moved = sum(word in nearby or edit.moved_from(file, (word,)) for word in lost)
    if moved < MOVED_SHARE * len(lost):
        what = f"{len(narrowed)} table rows lost a column"
        yield damage("loss", file.new.path, min(narrowed), max(narrowed), what)


def _rows(text: Text, lines: list[Line]) -> Iterator[_Row]:
    separator = _SEPARATORS.get(text.suffix)
    for line in lines:
        if separator or (text.is_prose and "|" in line.text and (line.text[0] == "|" or not line.fenced)):
            cells = (" ".join(words(cell)) for cell in (separator or _PIPE).split(line.text, MOST_CELLS))
            if filled := Counter(filter(None, cells)):
                yield _Row(line, filled)
