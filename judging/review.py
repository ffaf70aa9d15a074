"""What people ask of the gate: to overrule it, to run it again, to try a model, or to name its price."""

from collections.abc import Callable
from typing import Any

from django.db import transaction

from judging import conclusions, costs, opening, verdicts
from runtime import roles
from runtime.models import ModelRole
from skills import acting, edits
from skills.contents import Contents
from skills.files import Files
from skills.models import Edit
from skills.repositories import commit_of, contents_of
from workspaces.access import Access, Permission
from workspaces.errors import Conflict


def approve(access: Access, edit: Edit) -> None:
    """Merge a held edit. If main has moved since its verdict, it is first checked against the new main,
    and merges unless that turns up something that the reviewer did not know of."""
    with acting.exclusively(edit):
        acting.check_approval(access, edit)
        verdict = edit.verdicts.latest()
        if verdict.main == commit_of(edit.workspace):
            acting.approve(access, edit)
            return
        known = sorted(conclusions.points_against(verdict))
        with transaction.atomic():
            _reopen(access, edit, approver=access.actor.user, approved=known)
            access.audit("edit.recheck", f"{edit} is approved, if it holds up on the present main")


def judge_again(access: Access, edit: Edit) -> None:
    """Lift a hold by sending the edit back to the gate: after an outage, say, or with new goldens."""
    access.require(Permission.REVIEW)
    with acting.acting_on(edit, "judged again", Edit.State.HELD), transaction.atomic():
        _reopen(access, edit, afresh=True)
        access.audit("edit.rejudge", str(edit))


ACTIONS: dict[str, Callable[[Access, Edit], None]] = {
    "approve": approve,
    "reject": acting.reject,
    "undo": acting.undo,
    "rejudge": judge_again,
}


def release_those_above(edit: Edit) -> None:
    """Judge again the edits that were judged on top of one which has now been settled.

    One that the gate blocked there gets another hearing too, unless what it stood on has merged.
    """
    states = (
        [Edit.State.HELD]
        if edit.state in (Edit.State.MERGED, Edit.State.SUPERSEDED)
        else [Edit.State.HELD, Edit.State.REVERTED]
    )
    later = edit.workspace.edits.filter(pk__gt=edit.pk, state__in=states, parent__isnull=False)
    for above in later.order_by("pk"):
        if edit.number in above.verdicts.latest().beneath:
            _reopen(Access(edit.workspace), above)


def change_model(access: Access, **fields: Any) -> Edit:
    """Submit another solver as an edit. It takes over only if the edit merges."""
    access.require(Permission.ADMINISTER)
    current = roles.setting_for(access.workspace, ModelRole.SOLVER)
    if current is None:
        raise Conflict("There is no solver yet to compare another with. Set the first one directly.")
    solver = roles.draft(access, ModelRole.SOLVER, **fields)
    main = commit_of(access.workspace)
    files = contents_of(access.workspace, main).files
    return edits.submit(access, files, base=main, title=f"Change the solver from {current} to {solver}", solver=solver)


def estimate(access: Access, files: Files) -> costs.Estimate:
    """What judging these files would cost, with nothing submitted."""
    access.require(Permission.PROPOSE)
    main = contents_of(access.workspace)
    return opening.plan(access.workspace, main, main, Contents(files)).estimate


def _reopen(access: Access, edit: Edit, **terms: Any) -> None:
    edit.state = Edit.State.JUDGING
    edit.save(update_fields=["state"])
    verdicts.request(access, edit, **terms)
