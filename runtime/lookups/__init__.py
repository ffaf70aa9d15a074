"""Asking about the world as it is today."""

from collections.abc import Callable
from typing import Any

from runtime.jobs import Context


def live_reads(context: Context) -> Callable[[str, Any], str] | None:
    """What performs the workspace's live reads, or None if no admin has named anything that does."""
    return None
