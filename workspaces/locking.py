"""One writer at a time in a workspace, across processes."""

from workspaces.models import Workspace


def lock(workspace: Workspace) -> None:
    """Until the transaction ends. Rows that only refer to the workspace can still be written meanwhile."""
    Workspace.objects.select_for_update(no_key=True).filter(pk=workspace.pk).exists()
