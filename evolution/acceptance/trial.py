"""A candidate's trial on the dev split: all that a rule is given, and what it answers."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field


class Decision(StrEnum):
    PROMOTE = "promote"
    """It is now the best, and the current one too."""
    KEEP = "keep"
    """The search goes on from it, and the best stays as it was."""
    DROP = "drop"


class Trial(BaseModel):
    model_config = ConfigDict(frozen=True)

    candidate: str
    current: str
    best: str
    start: str
    tasks: int
    """How many of the dev split it may use, from the first."""
    repeats: int = 1
    """How often the budget lets it try each."""
    error_rate: float = Field(0.0, ge=0)
    """Its share of the run's. A trial that proves nothing spends it, and one that succeeds hands it on, so the chance
    of any false proof in a run is at most the run's rate (Wiens's fallback procedure)."""


class Ruling(BaseModel):
    model_config = ConfigDict(frozen=True)

    decision: Decision
    reason: str
    proven: bool = False
    """Whether the candidate was shown to beat the start, at the run's error rate."""
