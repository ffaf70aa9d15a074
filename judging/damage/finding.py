"""One piece of damage, and how its message names the place."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["old", "new"]


@dataclass(frozen=True)
class Damage:
    kind: str
    path: str
    side: Side
    """The version of the file that the path and the line numbers, counted from 1, refer to."""
    first_line: int
    last_line: int
    message: str
    blocks: bool


def damage(
    kind: str, path: str, first: int, last: int, what: str, *, side: Side = "new", blocks: bool = False
) -> Damage:
    lines = f"line {first}" if first == last else f"lines {first}-{last}"
    place = f"{path}, {'old ' if side == 'old' else ''}{lines}"
    return Damage(kind, path, side, first, last, f"{place}: {what}.", blocks)
