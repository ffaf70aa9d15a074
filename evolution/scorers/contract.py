"""What a scorer is. It gathers evidence once, on a worker, and grades that evidence anywhere, offline too."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel, ConfigDict

from evolution.task import Task

if TYPE_CHECKING:
    from evolution.kit import Kit, Setting


@dataclass(frozen=True)
class Attempt:
    """What came of one rollout."""

    output: str
    evidence: Mapping[str, Any] = field(default_factory=dict)
    """JSON: whatever else `grade` needs, such as a test's result or a judge's reply."""


@dataclass(frozen=True)
class Score:
    value: float
    """From 0 to 1."""
    feedback: str = ""
    """Why it fell short. A proposer reads this, for training tasks."""


class Scorer(BaseModel, ABC):
    """Its fields are its options, and its docstring's first line is shown where one is chosen."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    roles: ClassVar[tuple[str, ...]] = ()
    """The model roles that it calls, beside the solver."""
    targets_are_answers: ClassVar[bool] = False
    """Whether a task's target is what the agent should say, and so may serve as an example."""

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        """At preflight, with no model call: raise Invalid for what it could not score.

        Returns a digest, by name, of each thing that decides its scores beside its options, the tasks and main.
        """
        return {}

    def attempt(self, task: Task, kit: "Kit") -> Attempt:
        """Run the agent once. Raises AgentFailed for the agent's own crash, and PawlError for anyone else's fault."""
        return Attempt(kit.solve(task))

    @abstractmethod
    def grade(self, task: Task, attempt: Attempt) -> Score:
        """A pure function, which `pawl verify` calls again."""
