"""What becomes of an edit. Every action is a commit, on main or on the edit's own ref.

Git and the database cannot share a transaction. So an action records its intent, moves the ref by
compare-and-swap, and then marks itself done; `reconcile` settles what a crash left in between.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import transaction
from django.dispatch import Signal

from skills import edits
from skills.files import Files, changed_paths
from skills.models import Action, Edit
from skills.repositories import author_of, commit_of, contents_of, repository_of
from skills.repository import MAIN
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Forbidden
from workspaces.models import AuditEntry, Workspace

Kind, State = Action.Kind, Edit.State
Guard = Callable[[], AbstractContextManager[object]]
"""Opens the transaction that records an intent. A job passes its own, which checks its lease."""

acted = Signal()
"""Sent with `action`, inside the transaction that marks it done."""


class MainMoved(Conflict):
    """Main is no longer the commit that the edit was judged against."""


def merge(edit: Edit, reason: str, *, onto: str, guard: Guard = transaction.atomic) -> None:
    with _acting_on(edit, "merged", State.JUDGING):
        if commit_of(edit.workspace) != onto:
            raise MainMoved(f"Main moved while {edit} was being judged.")
        _commit(Actor(), edit, Kind.MERGE, State.MERGED, edits.merged_with(edit, onto), reason, guard)


def hold(edit: Edit, reason: str, *, guard: Guard = transaction.atomic) -> None:
    with _acting_on(edit, "held", State.JUDGING):
        _commit(Actor(), edit, Kind.HOLD, State.HELD, _files(edit, edit.commit), reason, guard)


def revert(edit: Edit, reason: str, *, guard: Guard = transaction.atomic) -> None:
    with _acting_on(edit, "reverted", State.JUDGING):
        _commit(Actor(), edit, Kind.REVERT, State.REVERTED, _files(edit, edit.base), reason, guard)


def leave(edit: Edit, *, guard: Guard = transaction.atomic) -> None:
    """End a dry run, or an edit that changes nothing."""
    with _acting_on(edit, "closed", State.JUDGING), guard():
        edit.state = State.CHECKED
        edit.save(update_fields=["state"])


def approve(access: Access, edit: Edit) -> None:
    access.require(Permission.REVIEW)
    with _acting_on(edit, "approved", State.HELD):
        files = edits.merged_with(edit, commit_of(edit.workspace))
        _guard_protected(access, files)
        _commit(access.actor, edit, Kind.APPROVE, State.MERGED, files)


def reject(access: Access, edit: Edit) -> None:
    access.require(Permission.REVIEW)
    with _acting_on(edit, "rejected", State.HELD):
        _commit(access.actor, edit, Kind.REJECT, State.REJECTED, _files(edit, edit.base))


def undo(access: Access, edit: Edit) -> None:
    """Take back the last action. A reverted or rejected edit returns to the queue, not to main."""
    access.require(Permission.REVIEW)
    with _acting_on(edit, "undone", State.MERGED, State.UNDONE, State.REVERTED, State.REJECTED):
        last = edit.actions.latest("pk")
        if last.ref != MAIN:
            _commit(access.actor, edit, Kind.UNDO, State.HELD, _files(edit, edit.commit))
            return
        files = edits.carry(edit.workspace, last.new, last.old, onto=commit_of(edit.workspace))
        _guard_protected(access, files)
        state = State.UNDONE if edit.state == State.MERGED else State.MERGED
        _commit(access.actor, edit, Kind.UNDO, state, files)


def judge_again(access: Access, edit: Edit) -> None:
    """Lift a hold by sending the edit back to the gate: after an outage, say, or with new goldens."""
    access.require(Permission.REVIEW)
    with _acting_on(edit, "judged again", State.HELD), transaction.atomic():
        edit.state = State.JUDGING
        edit.save(update_fields=["state"])
        access.audit("edit.rejudge", str(edit))
        edits.needs_verdict.send(Edit, access=access, edit=edit)


BY_REVIEWERS = {"approve": approve, "reject": reject, "undo": undo, "rejudge": judge_again}


def protected_changes(workspace: Workspace, main: str, files: Files) -> list[str]:
    """The paths that main's own manifest protects and that `files` would change."""
    contents = contents_of(workspace, main)
    return [path for path in changed_paths(contents.files, files) if contents.manifest.is_protected(path)]


def reconcile(workspace: Workspace) -> None:
    repository = repository_of(workspace)
    with repository.lock():  # Whoever recorded an intent held this lock, so any found now is orphaned.
        for action in Action.objects.filter(edit__workspace=workspace, done=False):
            if repository.resolve(action.ref) == action.new:
                _finish(action)
            else:
                action.delete()


@contextmanager
def exclusively(edit: Edit) -> Iterator[None]:
    """Bring the edit's state up to date, and let nobody else change it."""
    with repository_of(edit.workspace).lock():
        reconcile(edit.workspace)
        edit.refresh_from_db(fields=["state"])
        yield


@contextmanager
def _acting_on(edit: Edit, verb: str, *states: Edit.State) -> Iterator[None]:
    with exclusively(edit):
        if edit.state not in states:
            allowed = " or ".join(states)
            raise Conflict(
                f"Edit {edit.number} is {edit.state}. Only an edit that is {allowed} can be {verb}."
            )
        yield


def _commit(
    actor: Actor,
    edit: Edit,
    kind: Action.Kind,
    state: Edit.State,
    files: Files,
    reason: str = "",
    guard: Guard = transaction.atomic,
) -> None:
    repository = repository_of(edit.workspace)
    ref = MAIN if state in (State.MERGED, State.UNDONE) else edit.ref
    old = commit_of(edit.workspace, ref)
    parents = [old, edit.ref] if kind in (Kind.MERGE, Kind.APPROVE) else [old]
    new = repository.commit(
        files, parents, author_of(actor), f"{kind.label} {edit}: {edit.title}\n\n{reason}"
    )
    with guard():
        action = Action.objects.create(
            edit=edit, kind=kind, state=state, user=actor.user, actor=str(actor), ref=ref, old=old, new=new
        )
    if not repository.move(ref, new, old):
        action.delete()
        raise MainMoved(f"{ref} was moved from outside Pawl just now. Try again.")
    _finish(action)


@transaction.atomic
def _finish(action: Action) -> None:
    edit = action.edit
    action.done, edit.state = True, action.state
    action.save(update_fields=["done"])
    edit.save(update_fields=["state"])
    AuditEntry.objects.create(
        workspace=edit.workspace,
        user=action.user,
        actor=action.actor,
        action=f"edit.{action.kind}",
        detail=f"{edit} is {edit.state}, by commit {action.new[:12]}",
    )
    acted.send(Action, action=action)


def _guard_protected(access: Access, files: Files) -> None:
    paths = protected_changes(access.workspace, commit_of(access.workspace), files)
    if paths and not access.allows(Permission.ADMINISTER):
        raise Forbidden(f"This changes {paths[0]}, which is protected, so only an admin can do it.")


def _files(edit: Edit, commit: str) -> Files:
    return contents_of(edit.workspace, commit).files
