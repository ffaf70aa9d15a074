"""The one form that conversations and model calls take inside Pawl, whichever provider is behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Speaker = Literal["system", "user", "assistant", "tool"]
Finish = Literal["stop", "tool_calls", "length", "filtered"]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which is not always valid."""


@dataclass(frozen=True)
class Message:
    role: Speaker
    content: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool = False
    """A tool result that its source flagged as a failure."""
    attachments: tuple[Mapping[str, Any], ...] = ()
    """Content parts other than text (images, files), in OpenAI form."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Keys that Pawl keeps with a stored message and never sends to a provider."""

    @property
    def text(self) -> str:
        return self.content or ""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})


@dataclass(frozen=True)
class ChatRequest:
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    forced_tool: str | None = None
    schema: Mapping[str, Any] | None = None
    """A JSON Schema that the reply must meet; the parsed value arrives as `Reply.data`."""
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: tuple[str, ...] = ()
    seed: int | None = None


@dataclass(frozen=True)
class Usage:
    """Tokens of one call. The four counts are disjoint: `input` excludes what the cache read or wrote."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage = Usage()
    finish: Finish = "stop"
    data: Any = None
    simulated: bool = False


SIMULATOR_FINGERPRINT = "pawl-simulator"
"""The `system_fingerprint` by which an OpenAI-compatible endpoint says that no real model answered."""
