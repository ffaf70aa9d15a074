"""Sending through the openai or the anthropic SDK, which are generated alike.

Both are used through their `post` method. The typed methods would cost more CPU than the rest of the
call, and they build a reply out of any JSON without checking it.
"""

import json
import os
from contextlib import closing
from types import ModuleType
from typing import Any

import httpx2

from runtime.providers.deadline import Deadline
from runtime.providers.errors import ProviderError, describe, from_status

NO_KEY = "no-key"
"""Given to an SDK for a server that needs no key. Given nothing, it would send the environment's."""

_CONNECT_SECONDS = 10
_LARGEST_REPLY = 32 * 2**20


def own_headers(sdk: ModuleType, variable: str, key: str) -> dict[str, Any]:
    """Headers for a configured URL: its own key, and none of the environment's, which may hold another."""
    names = [line.partition(":")[0].strip() for line in os.environ.get(variable, "").splitlines()]
    return {name: f"Bearer {key}" if name.lower() == "authorization" else sdk.Omit() for name in names if name}


def post(sdk: ModuleType, client: Any, path: str, body: dict[str, Any], deadline: Deadline) -> Any:
    seconds = deadline.remaining()
    options = {"timeout": httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))}
    try:
        response = client.post(path, body=body, cast_to=httpx2.Response, options=options, stream=True)
        content = _download(response, deadline)
    except sdk.APIStatusError as error:
        raise from_status(error.status_code, describe(error.body), error.response.headers) from None
    except (sdk.APIConnectionError, httpx2.HTTPError) as error:
        deadline.remaining()
        host = client.base_url.netloc.decode()
        raise ProviderError(f"The connection to {host} failed: {error.__cause__ or error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise ProviderError(f"The request cannot be sent: {error}", "rejected") from None
    try:
        answer = json.loads(content)
    except (ValueError, RecursionError):
        text = content.decode(errors="replace")
        raise ProviderError(f"The provider's reply is not JSON: {text or 'it is empty'}") from None
    match answer:  # Gateways that have already sent a 200 put the failure in the body.
        case {"error": {"code": int(status)}} if status >= 400:
            raise from_status(status, describe(answer), {})
        case {"error": reason} if reason:
            raise ProviderError(f"The provider reported an error: {describe(answer)}")
    return answer


def _download(response: httpx2.Response, deadline: Deadline) -> bytearray:
    """Piece by piece, so as to hang up on a server that is still sending when nobody waits."""
    content = bytearray()
    with closing(response):
        for piece in response.iter_bytes():
            deadline.remaining()
            content += piece
            if len(content) > _LARGEST_REPLY:
                raise ProviderError(f"The provider's reply is larger than {_LARGEST_REPLY // 2**20} MiB")
    return content
