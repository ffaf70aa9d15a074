"""Edits built on other edits that are still being judged or held."""

from contextlib import suppress

from skills import merging
from skills.files import Files
from skills.manifest import load_manifest
from skills.models import Edit
from skills.repositories import contents_of
from workspaces.errors import PawlError
from workspaces.models import Workspace

_LOOKED_AT = 10


def beneath(edit: Edit) -> list[Edit]:
    """The open edits that this one rests on, lowest first."""
    found = []
    below = Edit.objects.filter(children=edit).first()  # Not `edit.parent`, whose state may be stale.
    while below:
        if below.state in Edit.OPEN:
            found.append(below)
        below = below.parent
    return found[::-1]


def stacked(workspace: Workspace, main: str, edits: list[Edit]) -> Files:
    """The files that main would hold once these edits had merged, in this order."""
    files = contents_of(workspace, main).files
    for edit in edits:
        files = carry(workspace, edit.base, edit.commit, onto=files)
    return files


def carry(workspace: Workspace, before: str, after: str, *, onto: Files) -> Files:
    """Apply the change between two commits to other files, three-way. Raises MergeConflict."""
    files = merging.merge(contents_of(workspace, before).files, onto, contents_of(workspace, after).files)
    load_manifest(files)  # Two sound manifests can merge into a broken one.
    return files


def find_parent(workspace: Workspace, main: str, files: Files) -> tuple[Edit, Files] | None:
    """The newest open edit that these files contain and add to, and what main would hold with it.

    An agent goes on editing its folder while an earlier edit of it waits. Judged as one, the two
    could only be approved or rejected together.
    """
    candidates = workspace.edits.filter(state__in=Edit.OPEN, dry_run=False, solver=None).order_by("-pk")
    for edit in candidates[:_LOOKED_AT]:
        with suppress(PawlError):  # A conflict: the files do not contain it.
            below = stacked(workspace, main, [*beneath(edit), edit])
            on_main = contents_of(workspace, main).files
            if below not in (files, on_main) and merging.merge(on_main, files, below) == files:
                return edit, below
    return None
