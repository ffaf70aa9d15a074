"""Edits built on other edits that are still being judged or held."""

from contextlib import suppress
from typing import Literal

from django.db.models import QuerySet

from runtime import prepared
from skills import hunks, merging
from skills.files import Files, changed_paths
from skills.manifest import load_manifest
from skills.models import Edit
from skills.repositories import contents_of
from workspaces.errors import PawlError
from workspaces.models import Workspace

_LOOKED_AT = 10


def beneath(edit: Edit) -> list[Edit]:
    """The open edits that this one rests on, lowest first."""
    found = []
    below = next(iter(_parent_of(edit.pk)), None)  # Not `edit.parent`, whose state may be stale.
    while below:
        if below.state in Edit.OPEN:
            found.append(below)
        below = below.parent
    return found[::-1]


@prepared.select
def _parent_of(edit_id: int) -> QuerySet[Edit]:
    return Edit.objects.filter(children=edit_id)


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


def parent_at(workspace: Workspace, base: str) -> Edit | None:
    """The edit that a base commit stands for: its own commit, or main with it, as made for another edit."""
    sibling = workspace.edits.filter(base=base, parent__isnull=False).first()
    return (
        sibling.parent if sibling else workspace.edits.filter(commit=base, state__in=Edit.OPEN, dry_run=False).first()
    )


def find_parent(workspace: Workspace, main: str, files: Files) -> tuple[Edit, Files] | None:
    """The newest open edit that these files contain and add to, and what main would hold with it.

    An agent goes on editing its folder while an earlier edit of it waits. Judged as one, the two
    could only be approved or rejected together. One that is held only because it could not be
    judged is passed over: the files stand a chance of their own, and take it with them.
    """
    on_main = contents_of(workspace, main).files
    candidates = workspace.edits.filter(state__in=Edit.OPEN, dry_run=False, unjudged=False, solver=None)
    for edit in candidates.order_by("-pk")[:_LOOKED_AT]:
        with suppress(PawlError):  # It conflicts with main, so the files cannot contain it.
            below = stacked(workspace, main, [*beneath(edit), edit])
            if below not in (files, on_main) and contains(files, on_main, below):
                return edit, below
    return None


def contains(files: Files, before: Files, after: Files) -> bool:
    """Whether the files hold the whole change from `before` to `after`, whatever they add beside it."""
    for path in changed_paths(before, after):
        if files.get(path) == after.get(path):
            continue
        made, since = (
            hunks.split(_only(old, path), _only(new, path)) for old, new in ((before, after), (after, files))
        )
        if any(change.kind not in ("lines", "added") for change in made) or any(c.kind != "lines" for c in since):
            return False
        if _lines(made, "added") & _lines(since, "removed") or _lines(made, "removed") & _lines(since, "added"):
            return False
    return True


def _only(files: Files, path: str) -> Files:
    return {path: files[path]} if path in files else {}


def _lines(changes: list[hunks.Change], side: Literal["added", "removed"]) -> set[str]:
    return {line.strip() for change in changes for line in getattr(change, side)} - {""}
