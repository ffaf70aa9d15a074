"""What becomes of an edit. Every action is a commit, on main or on the edit's own ref.

Git and the database cannot share a transaction. So an action records its intent, moves the ref by
compare-and-swap, and then marks itself done; `reconcile` settles what a crash left in between.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from django.db import transaction
from django.dispatch import Signal

from runtime import roles
from runtime.models import ModelRole
from skills import stacks
from skills.files import Files, changed_paths
from skills.manifest import Manifest
from skills.models import Action, Edit
from skills.repositories import author_of, commit_of, contents_of, repository_of
from skills.repository import MAIN
from skills.repository_lock import Busy
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Forbidden
from workspaces.models import AuditEntry, Workspace

logger = logging.getLogger(__name__)

Kind, State = Action.Kind, Edit.State
Guard = Callable[[], AbstractContextManager[object]]
"""Opens the transaction that records an intent. A job passes its own, which checks its lease."""

acted = Signal()
"""Sent with `action`, inside the transaction that marks it done."""
settled = Signal()
"""Sent with `edit`, inside the transaction after which it is neither being judged nor held."""


class MainMoved(Conflict):
    """Main is no longer the commit that the edit was judged against."""


def merge(edit: Edit, reason: str, *, onto: str, guard: Guard = transaction.atomic) -> None:
    with acting_on(edit, "merged", State.JUDGING):
        if commit_of(edit.workspace) != onto:
            raise MainMoved(f"Main moved while {edit} was being judged.")
        _commit(Actor(), edit, Kind.MERGE, State.MERGED, stacks.stacked(edit.workspace, onto, [edit]), reason, guard)


def hold(edit: Edit, reason: str, *, unjudged: bool = False, guard: Guard = transaction.atomic) -> None:
    with acting_on(edit, "held", State.JUDGING):
        Edit.objects.filter(pk=edit.pk).update(unjudged=unjudged)
        _commit(Actor(), edit, Kind.HOLD, State.HELD, _files(edit, edit.commit), reason, guard)


def revert(edit: Edit, reason: str, *, guard: Guard = transaction.atomic) -> None:
    with acting_on(edit, "reverted", State.JUDGING):
        _commit(Actor(), edit, Kind.REVERT, State.REVERTED, _files(edit, edit.base), reason, guard)


def leave(edit: Edit, *, guard: Guard = transaction.atomic) -> None:
    """End a dry run, or an edit that changes nothing."""
    with acting_on(edit, "closed", State.JUDGING), guard():
        _close(edit, State.CHECKED)


def approve(access: Access, edit: Edit, *, state: Edit.State = State.HELD, guard: Guard = transaction.atomic) -> None:
    with exclusively(edit):
        _commit(access.actor, edit, Kind.APPROVE, State.MERGED, check_approval(access, edit, state), guard=guard)


def check_approval(access: Access, edit: Edit, state: Edit.State = State.HELD) -> Files:
    """What approving the edit would put on main, or an error that says why it cannot be approved."""
    access.require(Permission.REVIEW)
    with acting_on(edit, "approved", state):
        if below := stacks.beneath(edit):
            raise Conflict(f"Edit {edit.number} is built on {below[-1]}. Approve or reject that one first.")
        files = stacks.stacked(edit.workspace, commit_of(edit.workspace), [edit])
        _guard_protected(access, edit, files)
    return files


def reject(access: Access, edit: Edit) -> None:
    access.require(Permission.REVIEW)
    with acting_on(edit, "rejected", State.HELD):
        _commit(access.actor, edit, Kind.REJECT, State.REJECTED, _files(edit, edit.base))


def undo(access: Access, edit: Edit) -> None:
    """Take back the last action. A reverted or rejected edit returns to the queue, not to main."""
    access.require(Permission.REVIEW)
    with acting_on(edit, "undone", State.MERGED, State.UNDONE, State.REVERTED, State.REJECTED):
        last, main = edit.actions.latest("pk"), commit_of(edit.workspace)
        # Putting a change back on a main that has moved on is a merge, and no merge goes unchecked.
        if last.ref != MAIN or (edit.state == State.UNDONE and last.new != main):
            _commit(access.actor, edit, Kind.UNDO, State.HELD, _files(edit, edit.commit))
            return
        if edit.solver and edit.state == State.MERGED and not edit.solver.in_use:
            raise Conflict("The solver has been changed again since. Set the one you want under Settings.")
        files = stacks.carry(edit.workspace, last.new, last.old, onto=_files(edit, main))
        _guard_protected(access, edit, files)
        state = State.UNDONE if edit.state == State.MERGED else State.MERGED
        _commit(access.actor, edit, Kind.UNDO, state, files)


def protected_changes(manifest: Manifest, old: Files, new: Files) -> list[str]:
    return [path for path in changed_paths(old, new) if manifest.is_protected(path)]


def reconcile(workspace: Workspace) -> None:
    repository = repository_of(workspace)
    with repository.lock():  # Whoever recorded an intent held this lock, so any found now is orphaned.
        for action in Action.objects.filter(edit__workspace=workspace, done=False):
            if repository.resolve(action.ref) == action.new:
                _finish(action)
            else:
                action.delete()


def tidy(workspace: Workspace, chore: Callable[[], None]) -> None:
    """Do a chore of the sweep, or leave it for the next: no busy or broken repository may hold up the others."""
    try:
        with repository_of(workspace).lock(wait=False):
            chore()
    except Busy:
        pass
    except Exception:
        logger.exception("Could not tie up the loose ends of %s, and will try again", workspace)


@contextmanager
def exclusively(edit: Edit) -> Iterator[None]:
    """Bring the edit's state up to date, and let nobody else change it."""
    with repository_of(edit.workspace).lock():
        reconcile(edit.workspace)
        edit.refresh_from_db(fields=["state"])
        yield


@contextmanager
def acting_on(edit: Edit, verb: str, *states: Edit.State) -> Iterator[None]:
    with exclusively(edit):
        if edit.state not in states:
            allowed = " or ".join(states)
            raise Conflict(f"Edit {edit.number} is {edit.state}. Only an edit that is {allowed} can be {verb}.")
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
    new = repository.commit(files, parents, author_of(actor), f"{kind.label} {edit}: {edit.title}\n\n{reason}")
    with guard():
        action = Action.objects.create(
            edit=edit, kind=kind, state=state, user=actor.user, actor=str(actor), ref=ref, old=old, new=new
        )
    if not repository.move(ref, new, old):
        action.delete()
        raise MainMoved(f"{ref} was moved from outside Pawl just now. Try again.")
    _finish(action)


def _finish(action: Action) -> None:
    """Git is read before the transaction, which would keep every other writer of SQLite waiting."""
    merged = action.edit
    superseded = list(_held_within(merged, action.new)) if action.state == State.MERGED else []
    with transaction.atomic():
        _mark_done(action)
        for held in superseded:
            held.refresh_from_db(fields=["state"])  # Settling the edit beneath it may have reopened it.
            if held.state == State.HELD:
                _close(held, State.SUPERSEDED)
                Actor().audit("edit.supersede", f"{held} is part of {merged}", merged.workspace)


def _held_within(merged: Edit, main: str) -> Iterator[Edit]:
    """The edits in the review queue that main now holds anyway."""
    for held in merged.workspace.edits.filter(state=State.HELD, solver=None).exclude(pk=merged.pk):
        covered = held.paths and set(held.paths) <= set(merged.paths)
        if covered and stacks.contains(*(_files(held, commit) for commit in (main, held.base, held.commit))):
            yield held


def _close(edit: Edit, state: Edit.State) -> None:
    edit.state = state
    edit.save(update_fields=["state"])
    settled.send(Edit, edit=edit)


def _mark_done(action: Action) -> None:
    edit = action.edit
    action.done, edit.state = True, action.state
    action.save(update_fields=["done"])
    edit.save(update_fields=["state"])
    if edit.solver_id and action.ref == MAIN:
        _swap_solver(edit)
    AuditEntry.objects.create(
        workspace=edit.workspace,
        user=action.user,
        actor=action.actor,
        action=f"edit.{action.kind}",
        detail=f"{edit} is {edit.state}, by commit {action.new[:12]}",
    )
    acted.send(Action, action=action)
    if edit.state not in Edit.OPEN:
        settled.send(Edit, edit=edit)


def _swap_solver(edit: Edit) -> None:
    if edit.state == State.MERGED:
        edit.solver_before = edit.workspace.model_settings.filter(role=ModelRole.SOLVER, in_use=True).first()
        edit.save(update_fields=["solver_before"])
    roles.adopt(edit.workspace, ModelRole.SOLVER, edit.solver if edit.state == State.MERGED else edit.solver_before)


def _guard_protected(access: Access, edit: Edit, files: Files) -> None:
    main = contents_of(access.workspace)
    changed = ["the model"] if edit.solver_id else protected_changes(main.manifest, main.files, files)
    if changed and not access.allows(Permission.ADMINISTER):
        raise Forbidden(f"This changes {changed[0]}, which is protected, so only an admin can do it.")


def _files(edit: Edit, commit: str) -> Files:
    return contents_of(edit.workspace, commit).files
