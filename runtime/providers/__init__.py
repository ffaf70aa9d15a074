"""One attempt at a model call, through the provider's own SDK. Retries, caps and the ledger are above it."""

from runtime.providers.attempt import complete, preload
from runtime.providers.endpoint import PROVIDERS, Endpoint
from runtime.providers.errors import ProviderError, UnreadableReply

__all__ = ["PROVIDERS", "Endpoint", "ProviderError", "UnreadableReply", "complete", "preload"]
