from workspaces.errors import PawlError


class LookupFailed(PawlError):
    """A look-up gave no usable answer, which says nothing about the agent."""

    code = "lookup_failed"
    status = 503
