"""How a look-up says that it failed."""

from workspaces.errors import PawlError


class LookupFailed(PawlError):
    """A look-up gave no usable answer, which says nothing about the agent."""

    code = "lookup_failed"
    status = 503


class NoAnswer(Exception):
    """The cause alone, from code that does not know which look-up it serves."""
