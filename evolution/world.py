"""What the skill loop needs of the world around it, and the tab that it keeps on one generation's rollouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel, ConfigDict

from evolution.scores import Ask, Record, record_of


@dataclass(frozen=True)
class Order:
    """A request for one proposal."""

    parent: str
    shown: Sequence[Ask]


class Mutation(BaseModel):
    """A strategy's proposal, once it has been through the guard."""

    model_config = ConfigDict(frozen=True)

    candidate: str = ""
    summary: str = ""
    refusal: str = ""
    """Why it is rolled back untried."""
    restored: tuple[str, ...] = ()
    """The files that it had no right to change."""
    tidying: bool = False
    aimed: tuple[str, ...] | None = None
    events: tuple[dict[str, str], ...] = ()

    @property
    def fate(self) -> str:
        """Its summary as a sentence, and any refusal. A strategy that passes says why in its summary."""
        return f"{self.summary.rstrip('.')}. {self.refusal}".strip() if self.summary else self.refusal


class World(Protocol):
    """One generation's view. Any call may raise to suspend the generation, which is then run again from its top, so
    the same question must always get the same answer."""

    def known(self, candidate: str) -> Mapping[Ask, float | None]:
        """What earlier generations asked about a candidate, under today's scorer. None stands for a fault."""

    def look(self, asks: Sequence[Ask]) -> Mapping[Ask, float]: ...

    def left(self) -> int:
        """How many more rollouts the run can pay for."""

    def propose(self, order: Order) -> Mutation | None:
        """None if the strategy has nothing more to try."""

    def evolve_metric(self, rounds: int, current: str) -> bool:
        """Whether the metric changed. If so, nothing is `known` any more, and outputs are scored anew."""

    def audit(self, candidate: str, rival: str, tasks: Sequence[str]) -> bool:
        """Whether it raises an alarm about dev tasks on which the metric says that the candidate is better."""


class Tab:
    def __init__(self, world: World, left: int) -> None:
        self.left = left
        self._world = world
        self._seen: dict[str, dict[Ask, float | None]] = {}
        self._records: dict[str, Record] = {}

    def look(self, asks: Sequence[Ask]) -> dict[Ask, float]:
        if new := [ask for ask in dict.fromkeys(asks) if not self.has(ask)]:
            self.left -= len(new)
            found = self._world.look(new)
            for ask in new:
                self._seen[ask.candidate][ask] = found.get(ask)
                self._records.pop(ask.candidate, None)
        return {ask: score for ask in asks if (score := self._seen[ask.candidate][ask]) is not None}

    def has(self, ask: Ask) -> bool:
        return ask in self._of(ask.candidate)

    def tries(self, candidate: str, task: str) -> int:
        count = 0
        while self.has(Ask(candidate, task, count)):
            count += 1
        return count

    def lacking(self, candidates: Sequence[str], tasks: Sequence[str], repeats: int = 1) -> int:
        """What it would cost to have this many tries of each."""
        asks = (Ask(each, task, n) for each in set(candidates) for task in tasks for n in range(repeats))
        return sum(not self.has(ask) for ask in asks)

    def record(self, candidate: str) -> Record:
        if candidate not in self._records:
            self._records[candidate] = record_of(self._of(candidate))
        return self._records[candidate]

    def _of(self, candidate: str) -> dict[Ask, float | None]:
        if candidate not in self._seen:
            self._seen[candidate] = dict(self._world.known(candidate))
        return self._seen[candidate]
