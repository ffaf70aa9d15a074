"""The contract of an op: one detector of one drawback."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from metrics.outputs import Output
from workspaces.errors import PawlError

if TYPE_CHECKING:
    from metrics.kit import Kit

Method = Literal["static", "execution", "judge"]


class Answer(StrEnum):
    DRAWBACK = "drawback"
    CLEAN = "clean"
    ABSTAIN = "abstain"


@dataclass(frozen=True)
class Finding:
    answer: Answer
    reason: str = ""
    """One sentence for a person. A drawback and an abstention always have one."""
    quote: str = ""
    """The offending part, exactly as it stands in the output, if there is one."""
    flagged: bool = False
    """The op itself crashed or ran out of time, and so abstained."""


CLEAN = Finding(Answer.CLEAN)


def drawback(reason: str, quote: str = "") -> Finding:
    return Finding(Answer.DRAWBACK, reason, quote)


def abstain(reason: str) -> Finding:
    return Finding(Answer.ABSTAIN, reason)


class CannotTell(Exception):
    """Raised from deep inside an op to abstain. The message is the reason."""


class Fault(PawlError):
    """Something that ops need is missing or broken. It says nothing about any output."""

    code = "op_fault"
    status = 503


@contextmanager
def excused() -> Iterator[None]:
    """For work on one output among many: whatever goes wrong with it, short of a fault, the rest go on."""
    try:
        yield
    except PawlError:
        raise
    except Exception:
        return


class Spec(BaseModel):
    """An op's definition. Each subclass is one kind, named by its field `kind: Literal["name"] = "name"`.

    Its other fields are its parameters: plain values with a default and a description, from which a form
    is drawn and which a model may fill in. Its docstring tells that model what the kind detects.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: ClassVar[Method] = "static"
    reads_siblings: ClassVar[bool] = False
    proves: ClassVar[bool] = False
    """Whether a drawback of this kind is all but proof of failure, as a crash is, and no mere sign of it."""
    search_tries: ClassVar[int] = 40
    """About how many settings its search weighs. The more there are, the likelier that one fits ten labels by luck."""
    revision: ClassVar[int] = 1
    """Raise it when the kind's code changes its answers, so that cached ones are not used."""

    kind: str

    @property
    def name(self) -> str:
        """Lower-case words joined by underscores, to stand in an expression."""
        return self.kind

    def __str__(self) -> str:
        """The drawback, as a phrase with the output for its subject: "fails an example in its task"."""
        raise NotImplementedError

    def examine(self, output: Output, siblings: Sequence[Output], kit: "Kit") -> Finding:
        """`siblings` are the task's other outputs. Raises PawlError for a fault that is not the op's own."""
        raise NotImplementedError

    def prepare(self, tasks: Sequence[Sequence[Output]], kit: "Kit") -> None:
        """Do in bulk what `examine` is about to need for these outputs, and leave it in the kit's memo."""

    def fingerprint(self, output: Output, kit: "Kit") -> str:
        """Whatever decides the answer, beside this spec, the output and its siblings."""
        return ""

    @classmethod
    def search(cls, bad: Sequence[Output], good: Sequence[Output], hints: Sequence[str]) -> Iterator[Self]:
        """A few settings of the parameters that may tell `bad` from `good`. `hints` are labellers' reasons."""
        return iter(())


@dataclass(frozen=True)
class Pack:
    name: str
    summary: str
    root: Spec
    """Always applies: an output on which it fires fails, whatever the expression says."""
    seeds: Sequence[Spec]
    """The ops that a metric starts with. None needs a model."""
    kinds: Sequence[type[Spec]]
    """All that its metrics may hold."""
    consensus_weight: float = 1.0
    """The exponent w of the paper's score."""
