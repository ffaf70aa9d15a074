"""One task of a task set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

GOLDEN = "pawl:golden"
"""In the context of a task made from a golden, its version's id. Imports change it, so no column is named so."""


class Split(StrEnum):
    TRAIN = "train"
    """All that a proposer sees, and all that the search is steered by."""
    DEV = "dev"
    """Where a candidate must prove itself."""
    LOCKED = "locked"
    """Read once, when nothing is left to decide."""


@dataclass(frozen=True)
class Task:
    id: str
    input: str
    """All that the agent is told."""
    target: str = ""
    context: Mapping[str, Any] = field(default_factory=dict)
    """For the scorer alone."""
    split: Split | None = None
    """None until its set is frozen."""
