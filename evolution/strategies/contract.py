"""What a strategy is: given how the agent did on training tasks, it proposes one change to the workspace."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from evolution.task import Task
from runtime.chat import ChatRequest, Reply
from skills.contents import Contents
from skills.files import Files
from skills.manifest import Manifest
from workspaces.errors import PawlError

View = Literal["normal", "fail_only", "success_only"]


@dataclass(frozen=True)
class Capsule:
    """One scored rollout on a training task."""

    task: str
    input: str
    output: str
    score: float
    feedback: str = ""
    skills: tuple[str, ...] | None = None
    """The names of those that were in play, or None where Pawl cannot see that."""
    generation: int = 0
    actions: str = ""
    """Its tool calls and their results, in brief."""

    @property
    def passed(self) -> bool:
        return self.score >= 1


@dataclass(frozen=True)
class Past:
    """An earlier generation of this run."""

    number: int
    summary: str
    diff: str
    kept: bool
    """Whether it became the current candidate."""
    reason: str
    """How it did on training tasks, or why it was never tried."""


@dataclass(frozen=True)
class Brief:
    generation: int
    seed: int
    parent: Contents
    """The files to change."""
    manifest: Manifest
    """Main's."""
    skill_characters: int
    """The size cap. A candidate in which a skill or prompt grows past it is rolled back."""
    shown: Sequence[Capsule]
    """This generation's feedback, chosen by the run's view. The candidate is first tried on the failures among them."""
    capsules: Sequence[Capsule] = ()
    """The run's recent training rollouts, oldest first and whatever the view, for counting and not for showing."""
    examples: Sequence[Task] = ()
    """The training tasks with their targets, if those are answers."""
    past: Sequence[Past] = ()
    memory: Mapping[str, Any] = field(default_factory=dict)
    """What the last proposal left for this one."""


@dataclass(frozen=True)
class SkillEvent:
    skill: str
    event: Literal["born", "merged", "retired", "revived"]
    reason: str = ""


@dataclass(frozen=True)
class Proposal:
    files: Files
    """The whole workspace. Returning the parent's passes this generation, and the run goes on."""
    summary: str
    memory: Mapping[str, Any] = field(default_factory=dict)
    """JSON."""
    tidying: bool = False
    """It claims to fix nothing, as when a skill is retired, and is kept unless it does harm."""
    aimed: Sequence[str] | None = None
    """The training tasks that it is meant to fix, if not the failures that were shown."""
    events: Sequence[SkillEvent] = ()


@dataclass(frozen=True)
class Program:
    argv: Sequence[str]
    seconds: float
    hosts: Sequence[str] = ()
    """All that it may reach, beside the proposer."""


class Unusable(PawlError):
    """The proposer was there, and nothing came of it. That passes one generation, and is no outage."""

    code = "proposal_unusable"


class Desk(Protocol):
    """What a strategy may use. Every model call passes the ledger."""

    def ask(self, request: ChatRequest) -> Reply:
        """The proposer's reply. Raises Unusable if it misses the schema, and PawlError if the provider gives none."""

    def run(self, program: Program, files: Files, brief: bytes) -> tuple[Files, str]:
        """What a sandboxed program made of a checkout of the files, and its last words. Unusable if it failed."""


class Strategy(BaseModel, ABC):
    """Its fields are its options, and its docstring's first line is shown where one is chosen."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    proposer_calls: ClassVar[int] = 1
    """About how many it makes in a generation. With none, it needs no proposer."""
    needs_examples: ClassVar[bool] = False
    keeps_frontier: ClassVar[bool] = False
    """Whether a stalled search may build on an earlier candidate that solves what the current one fails."""
    measures_lift: ClassVar[bool] = False
    """Whether the run also tries training tasks with no skill at all."""

    def check(self, main: Contents, *, by_instance_admin: bool) -> None:
        """At preflight: raise Invalid or Forbidden if it cannot work here."""

    @abstractmethod
    def propose(self, brief: Brief, desk: Desk) -> Proposal | None:
        """None if it has nothing more to try, which ends the search."""
