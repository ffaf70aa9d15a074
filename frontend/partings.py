"""Two transcripts side by side: what they share at the start, and where they part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from frontend.transcripts import Called, Said, Step
from frontend.word_diffs import Marker

_CONTEXT = 2  # Shared steps left in view above the parting.
_LEAST_FOLDED = 3


@dataclass(frozen=True)
class Side:
    folded: int
    """How many steps are left out at the start, which the two have in common."""
    steps: Sequence[Step]
    ending: str = ""
    """The parting, if it comes where this side has already ended."""


def beside(left: Sequence[Step], right: Sequence[Step], *, fold: bool = True) -> tuple[Side, Side]:
    """Marks the first difference. If that is only wording, also marks the first call that differs."""
    sides, endings = (list(left), list(right)), ["", ""]
    first = _first_difference(sides, (Said, Called))
    if first is None:
        return Side(0, left), Side(0, right)
    partings = {first: "First difference"}
    if calls := _first_difference(sides, (Called,)):
        partings.setdefault(calls, "First different call")
    for places, label in reversed(partings.items()):
        for side, place in enumerate(places):
            if place < len(sides[side]):
                sides[side][place] = replace(sides[side][place], parting=label)
            else:
                endings[side] = label
    _mark_words(sides, first)
    folds = [place - _CONTEXT if fold and min(first) - _CONTEXT >= _LEAST_FOLDED else 0 for place in first]
    one, other = (Side(cut, steps[cut:], end) for steps, cut, end in zip(sides, folds, endings, strict=True))
    return one, other


def _first_difference(sides: Sequence[Sequence[Step]], kinds: tuple[type, ...]) -> tuple[int, int] | None:
    left, right = (
        [(place, step.essence) for place, step in enumerate(steps) if isinstance(step, kinds) and step.essence]
        for steps in sides
    )
    for one, other in zip_longest(left, right):
        if not (one and other and one[1] == other[1]):
            return one[0] if one else len(sides[0]), other[0] if other else len(sides[1])
    return None


def _mark_words(sides: tuple[list[Step], list[Step]], first: tuple[int, int]) -> None:
    """Where they part, and in their last answers."""
    left, right = sides
    for i, j in {first, (len(left) - 1, len(right) - 1)}:
        if 0 <= i < len(left) and 0 <= j < len(right) and type(left[i]) is type(right[j]):
            old, new = Marker().mark(left[i].shown, right[j].shown)
            left[i], right[j] = replace(left[i], compared=old), replace(right[j], compared=new)
