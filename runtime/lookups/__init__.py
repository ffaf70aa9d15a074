"""Asking about the world as it is today."""

from runtime.lookups.asking import Finding, live_reads, search
from runtime.lookups.errors import LookupFailed
from runtime.lookups.setup import clear, configure, lookup_for

__all__ = ["Finding", "LookupFailed", "clear", "configure", "live_reads", "lookup_for", "search"]
