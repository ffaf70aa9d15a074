"""The server side of the model proxy: an agent speaks one SDK's dialect, whichever provider answers."""

from typing import Any, Protocol

from runtime.chat import ChatRequest, Reply
from runtime.dialects import anthropic, openai


class Dialect(Protocol):
    def read_request(self, body: object) -> ChatRequest:
        """Read parsed JSON, or raise `Invalid` with the cause. The caller reads `model` and `stream`."""

    def write_reply(self, reply: Reply, model: str) -> dict[str, Any]: ...

    def write_stream(self, reply: Reply, model: str) -> bytes:
        """The whole `text/event-stream` body, for a client that asked for a stream."""

    def write_error(self, status: int, message: str) -> dict[str, Any]: ...


DIALECTS: dict[str, Dialect] = {"openai": openai, "anthropic": anthropic}
