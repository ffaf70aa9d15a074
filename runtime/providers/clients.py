"""SDK clients, built on first use and shared between threads, and the secrets they hold."""

import os
import threading
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, cast
from urllib.parse import urlsplit

from runtime.providers.endpoint import GROUP, Endpoint, Provider
from runtime.providers.errors import ProviderError
from workspaces.errors import Invalid

_SHORTEST_SECRET = 4
_MEMBERS = ("VARIABLES", "CALL_ID", "connect", "write", "send", "read")
# Without it, every thread of a first burst would build a client, and load the certificates, for itself.
_building: dict[str, threading.Lock] = {}


@cache
def load(provider: str) -> Provider:
    if provider not in GROUP.names():
        raise ProviderError(f"Unknown provider {provider!r}: choose from {', '.join(GROUP.names())}", "fatal")
    try:
        module = GROUP.plugin(provider) or import_module(f"runtime.providers.{provider}")
        if lacking := [member for member in _MEMBERS if not hasattr(module, member)]:
            raise GROUP.incomplete(provider, f"lacks {' and '.join(lacking)}")
    except Invalid as error:
        raise ProviderError(str(error), "fatal") from error
    return cast(Provider, module)


def get(endpoint: Endpoint) -> Any:
    environment = tuple(map(os.environ.get, load(endpoint.provider).VARIABLES))
    with _building.setdefault(endpoint.provider, threading.Lock()):
        return _build(replace(endpoint, model="", api_key=endpoint.api_key.strip()), environment)


def redact(endpoint: Endpoint, text: str) -> str:
    try:
        variables = load(endpoint.provider).VARIABLES
    except ProviderError:
        variables = ()
    secrets = [endpoint.api_key, *endpoint.api_key.split(":")]
    secrets += [os.environ.get(name, "") for name in variables if "KEY" in name or "TOKEN" in name]
    for secret in sorted(map(str.strip, secrets), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[key]")
    return text


@lru_cache(maxsize=64)
def _build(endpoint: Endpoint, environment: tuple[str | None, ...]) -> Any:
    # HTTP libraries quote a header that they cannot send, escaped in a way that `redact` would miss.
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise ProviderError("The API key holds a line break or a character that no key has", "fatal")
    if endpoint.base_url and not _is_http(endpoint.base_url):
        raise ProviderError("The base URL must be an http:// or https:// address", "fatal")
    try:
        return load(endpoint.provider).connect(endpoint)
    except ProviderError:
        raise
    except Exception as error:  # Each SDK and HTTP library has its own errors for a bad setting.
        raise ProviderError(f"The {endpoint.provider} client cannot be set up: {error}", "fatal") from None


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
