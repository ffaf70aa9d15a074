"""What went wrong with a model call, sorted by what the caller can do about it."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal

from runtime.chat import Usage

Kind = Literal["throttle", "transient", "fatal", "rejected"]

_NO_USAGE = Usage()
# Providers report these under 400 or 429, though neither waiting nor another request would help.
_MISCONFIGURED = re.compile(
    r"insufficient_quota|credit balance is too low|api key not valid|(invalid|incorrect) api key"
    r"|model_not_found|invalid model|model identifier is invalid|on-demand throughput isn.t supported",
    re.IGNORECASE,
)


class ProviderError(Exception):
    """A failed attempt.

    `throttle` and `transient` are worth another try. `rejected` is about this request (too long,
    malformed) and `fatal` about the endpoint (key, model name, permissions). `usage` was billed anyway.
    """

    def __init__(
        self, message: str, kind: Kind = "transient", retry_after: float | None = None, usage: Usage = _NO_USAGE
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.usage = usage


class UnreadableReply(ProviderError):
    """The model answered, but not in the shape that was asked for."""


def from_status(status: int, detail: str, headers: Mapping[str, str]) -> ProviderError:
    message = f"The provider answered {status}: {detail or 'no reason given'}"
    return ProviderError(message, _kind(status, detail), _retry_after(headers))


def describe(body: object) -> str:
    """The reason in an error's body, whose shape differs from server to server."""
    match body:
        case {"error": inner} | [inner] if inner:
            return describe(inner)
        case {"message": str(message), "code": str(code)}:
            return f"{message} ({code})"
        case {"message": str(message)} | {"detail": str(message)}:
            return message
    return str(body or "")


def _kind(status: int, detail: str) -> Kind:
    if status in (400, 422, 429) and _MISCONFIGURED.search(detail):
        return "fatal"
    if status in (429, 529):
        return "throttle"
    if status in (400, 413, 422):
        return "rejected"
    if status in (408, 409, 424, 425) or (status >= 500 and status != 501):
        return "transient"
    return "fatal"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = math.nan
    with suppress(KeyError, ValueError, OverflowError):
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in headers["retry-after"]:
            seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        else:
            seconds = float(headers["retry-after"])
    return max(seconds, 0.0) if math.isfinite(seconds) else None
