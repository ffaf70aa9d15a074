"""Where a run stands between two generations, and the record that each leaves."""

from typing import Literal

from pydantic import BaseModel

from evolution.acceptance import Decision, Ruling, Trial
from evolution.racing import Finish, Noise, Race
from evolution.scores import Estimate
from evolution.world import Mutation


class State(BaseModel):
    """Candidates go by the digests of their files."""

    current: str
    """What the search builds on."""
    best: str
    """The last to be promoted: what the run will submit."""
    clean: str
    """The last best with no alarm against it or its forebears."""
    tried: str
    """The last current one to have had its trial."""
    left: int
    """Rollouts."""
    number: int = 1
    phase: int = 0
    in_phase: int = 0
    epoch: int = 0
    stale: int = 0
    refusals: tuple[str, ...] = ()
    """What became of each proposal since the last that could be tried."""
    error_spent: float = 0.0
    promise: float = 0.0
    """The gain that races have suggested since the last trial."""
    due: Literal["", "trial", "metric"] = ""
    ended: str = ""
    """Why the search is over."""
    noise: Noise = Noise()
    hints: dict[str, float] = {}
    """By training task, the last score of the current one or a forebear."""
    shown: dict[str, int] = {}
    frontier: dict[str, tuple[str, ...]] = {}
    """Other candidates, each with the training tasks on which it beats the current one."""

    @property
    def is_over(self) -> bool:
        return bool(self.ended) and not self.due

    @classmethod
    def first(cls, start: str, budget: int) -> "State":
        return cls(current=start, best=start, clean=start, tried=start, left=budget)


class Step(BaseModel):
    """One row of the ledger: all that a generation's decision rests on, beside the scores."""

    number: int
    kind: Literal["mutation", "trial", "metric"]
    epoch: int
    parent: str = ""
    candidate: str = ""
    mutation: Mutation | None = None
    race: Race | None = None
    finish: Finish | None = None
    trial: Trial | None = None
    ruling: Ruling | None = None
    decision: Decision | None = None
    note: str = ""
    alarm: bool = False
    train: Estimate | None = None
    """On training tasks that were drawn by lot."""
    dev: Estimate | None = None
    current: str = ""
    best: str = ""
    """After it."""

    @property
    def reason(self) -> str:
        parts = (self.note, self.finish and self.finish.reason, self.ruling and self.ruling.reason)
        return " ".join(part for part in parts if part)
