"""Where a model is served, and what Pawl needs from the module that speaks to it."""

import re
from dataclasses import dataclass, field
from typing import Any, Protocol

from runtime import plugins
from runtime.chat import ChatRequest, Reply
from runtime.providers.deadline import Deadline

PROVIDERS = ("openai", "anthropic", "bedrock")
GROUP = plugins.Group("pawl.providers", "provider", PROVIDERS)


@dataclass(frozen=True)
class Endpoint:
    """An empty `base_url`, `api_key` or `region` leaves that setting to the SDK's usual variables."""

    provider: str
    model: str
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    region: str = ""


class Provider(Protocol):
    """A module of this package that is named in `PROVIDERS`, or a plugin's. Importing it imports its SDK."""

    VARIABLES: tuple[str, ...]
    """The environment variables that decide where a client connects, and as whom."""
    CALL_ID: re.Pattern[str]
    """The tool call ids that the provider accepts."""

    def connect(self, endpoint: Endpoint) -> Any:
        """A client that threads can share. Sends nothing."""

    def write(self, model: str, request: ChatRequest, refused: frozenset[str]) -> dict[str, Any]:
        """The request's body, without the features that this endpoint has `refused`."""

    def send(self, client: Any, body: dict[str, Any], deadline: Deadline) -> Any:
        """The reply's body. Raises `ProviderError`."""

    def read(self, body: Any) -> Reply:
        """Raises `ProviderError`, or `Invalid` for a body that is not a reply."""
