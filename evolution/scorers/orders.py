"""A program that a scorer wants run, and what came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from runtime.chat import Message
from skills.files import Files


@dataclass(frozen=True)
class Order:
    argv: Sequence[str]
    files: Files
    """The folder that it starts in."""
    result: str
    """The path, in that folder, of the file to bring back. The program finds it in PAWL_RESULTS."""
    seconds: float
    stdin: bytes = b""
    env: Mapping[str, str] = field(default_factory=dict)
    solves: str | None = None
    """A task's input, if the program runs the agent on it, and so needs the model proxy."""


@dataclass(frozen=True)
class Outcome:
    result: bytes | None
    """None if there is no such plain file, or it is older than the run or too large."""
    exit_code: int
    exceeded: str | None
    """The limit that it went past."""
    stdout: bytes
    last_words: str
    messages: Sequence[Message] = ()
    """The agent's conversation, as the model proxy heard it."""
    simulated: bool = False
