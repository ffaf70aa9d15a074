"""What the simulator takes from a text when it judges: its figures, and the values of its labelled lines."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import combinations, islice

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FIGURE = re.compile(r"(?<![\w.])\d{1,12}(?:\.\d{1,8})?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_LABELLED = re.compile(r"^\W*(\w[\w ]{0,30}): *(\S.*)$", re.MULTILINE)
_HALF_A_CENT = Decimal("0.005")
_WEIGHED = 60  # Pairs of figures grow with the square.


def figures(text: str) -> list[Decimal]:
    plain = _THOUSANDS.sub("", _DATE.sub("", text))
    return list(dict.fromkeys(map(Decimal, _FIGURE.findall(plain))))


def lacks(text: str, other: str) -> list[str]:
    """What `other` says and `text` does not, each as the line that says it or as a bare figure."""
    return [*lost_lines(text, other), *(quote(figure, other) for figure in lost_figures(text, other))]


def lost_figures(text: str, other: str) -> list[Decimal]:
    given = figures(text)
    return [figure for figure in figures(other) if figure not in given]


def lost_lines(text: str, other: str) -> list[str]:
    """The labelled lines of `other` that hold words or a date, and whose value `text` has nowhere."""
    return [
        f"“{label}: {value}”"
        for label, value in _LABELLED.findall(other)
        if not figures(value) and value.casefold().strip(". ") not in text.casefold()
    ]


def quote(figure: Decimal, text: str) -> str:
    lines = (f"“{label}: {value}”" for label, value in _LABELLED.findall(text) if figure in figures(value))
    return next(lines, f"the figure {figure}")


def unfounded(claimed: Iterable[Decimal], material: str) -> list[Decimal]:
    """The figures that are neither in the material nor the sum, difference or product of two that are."""
    known = figures(material)
    pairs = combinations(islice(known, _WEIGHED), 2)
    known = known + [value for a, b in pairs for value in (a + b, abs(a - b), a * b)]
    return [figure for figure in claimed if all(abs(figure - value) > _HALF_A_CENT for value in known)]
