"""What the demo knows about each of its agents."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from traces.criteria import Criterion
from traces.facts import Fact
from workspaces.errors import NotFound


@dataclass(frozen=True)
class Task:
    text: str
    criteria: tuple[Criterion, ...] = ()
    facts: tuple[Fact, ...] = ()
    blessed: bool = True


@dataclass(frozen=True)
class Scenario:
    """An edit that is one click away: it puts one sentence in place of another."""

    key: str
    title: str
    expectation: str
    path: str
    old: str
    new: str
    harmless: bool = False

    def rewrite(self, text: str) -> str:
        """Always a change, whatever has become of the skill. A harmless one merges, so it also swaps back."""
        if self.old in text:
            return text.replace(self.old, self.new)
        if self.harmless and self.new in text:
            return text.replace(self.new, self.old)
        return f"{text}\n{self.new}\n"


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    lesson: str
    """What its first scenario shows."""
    tasks: tuple[Task, ...]
    world: Callable[[str, Any], str]
    """Its tools as they answered on the day of the blessing, used to record its first traces."""
    scenarios: tuple[Scenario, ...]
    judged: bool = False
    """Whether its copies come with the three judges."""
    evolves: bool = False
    """Whether they come with a proposer and an auditor."""

    @property
    def folder(self) -> Path:
        return Path(__file__).parents[1] / "workspaces" / self.name

    def scenario(self, key: str) -> Scenario:
        for scenario in self.scenarios:
            if scenario.key == key:
                return scenario
        raise NotFound(f"The {self.name} agent has no scenario {key[:80]!r}.")
