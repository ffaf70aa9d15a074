"""Submitting an edit: the one road by which anything reaches main."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Max, Q
from django.dispatch import Signal

from runtime.models import ModelSetting
from skills import diffs, stacks
from skills.encodings import encode_like
from skills.files import File, Files, changed_paths, check_path
from skills.manifest import load_manifest
from skills.models import Edit
from skills.repositories import author_of, commit_of, contents_of, repository_of
from skills.repository import MAIN
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound
from workspaces.models import Workspace
from workspaces.text import one_line, plural

needs_verdict = Signal()
"""Sent with `access` and `edit`, inside the transaction that put the edit up for judging."""


def submit(
    access: Access,
    files: Files,
    *,
    base: str = "",
    title: str = "",
    dry_run: bool = False,
    solver: ModelSetting | None = None,
    key: str = "",
) -> Edit:
    """Propose `files` as the whole workspace.

    `base` is the commit that they started from: one of main's, or an open edit's. By default it is
    main, with any open edit that the files contain. If the same user has sent this `key` before, the
    edit that it made is returned, and nothing is submitted.
    """
    access.require(Permission.PROPOSE)
    workspace, repository, author = access.workspace, repository_of(access.workspace), author_of(access.actor)
    if not files:
        raise Invalid("The edit holds no files, so it would delete everything. Check the folder.")
    load_manifest(files)
    named, base = base, _base(workspace, base)
    parent = stacks.parent_at(workspace, base)
    if not named and (found := stacks.find_parent(workspace, base, files)):
        parent, below = found
        base = repository.commit(below, [base], author, f"Main with {parent}")
    paths = changed_paths(contents_of(workspace, base).files, files)
    title = one_line(title, 200) or _title(paths)
    commit = repository.commit(files, [base], author, title)
    with repository.lock():
        if key and (earlier := workspace.edits.filter(key=key, user=access.actor.user).first()):
            return earlier
        edit = Edit(
            workspace=workspace,
            number=workspace.edits.aggregate(last=Max("number", default=0))["last"] + 1,
            title=title,
            user=access.actor.user,
            author=access.actor.name,
            by_admin=access.allows(Permission.ADMINISTER),
            parent=parent,
            solver=solver,
            base=base,
            commit=commit,
            paths=paths,
            dry_run=dry_run,
            key=key,
        )
        # A ref with no row is from a submission that crashed before it was acknowledged.
        repository.move(edit.ref, commit, repository.resolve(edit.ref))
        with transaction.atomic():
            edit.save()
            access.audit("edit.submit", f"{edit}: {title}")
            needs_verdict.send(Edit, access=access, edit=edit)
    return edit


def submit_changes(
    access: Access, changes: Mapping[str, str | None], *, base: str = "", title: str = "", dry_run: bool = False
) -> Edit:
    """Propose new text for some files; None deletes one. Each keeps its encoding and line endings."""
    access.require(Permission.PROPOSE)
    base = _base(access.workspace, base)
    return submit(access, with_changes(access.workspace, changes, base), base=base, title=title, dry_run=dry_run)


def with_changes(workspace: Workspace, changes: Mapping[str, str | None], commit: str | None = None) -> Files:
    files = dict(contents_of(workspace, commit).files)
    for path, text in changes.items():
        old = files.pop(check_path(path), None)
        if text is not None:
            files[path] = File(encode_like(text, old.data if old else None), bool(old and old.executable))
        elif old is None:
            raise NotFound(f"There is no file {path!r} to delete.")
    return files


def diff_of(edit: Edit) -> list[diffs.FileDiff]:
    old, new = (contents_of(edit.workspace, commit).files for commit in (edit.base, edit.commit))
    return diffs.diff(old, new)


def _base(workspace: Workspace, name: str) -> str:
    base = commit_of(workspace, name or MAIN)
    if name and not (
        workspace.edits.filter(Q(commit=base) | Q(base=base)).exists()
        or repository_of(workspace).is_ancestor(base, MAIN)
    ):
        raise Invalid(
            f"The base {name!r} is not in the history of main, nor is it an edit's commit. "
            "Choose one from `pawl history`."
        )
    return base


def _title(paths: list[str]) -> str:
    if not paths:
        return "No change"
    others = f" and {plural(len(paths) - 1, 'other file')}" if len(paths) > 1 else ""
    return one_line(f"Change {paths[0]}{others}", 200)
