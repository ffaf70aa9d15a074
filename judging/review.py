"""What people ask of the gate: to overrule it, to run it again, to try a model, or to name its price."""

from collections.abc import Callable
from typing import Any

from django.db import transaction

from judging import costs, opening, verdicts
from judging.models import Verdict
from runtime import roles
from runtime.models import ModelRole
from skills import acting, edits
from skills.contents import Contents
from skills.files import Files
from skills.models import Action, Edit
from skills.repositories import commit_of, contents_of
from workspaces.access import Access, Permission
from workspaces.errors import Conflict

_NEVER_WAIVED = (
    Verdict.Cause.FAULT,
    Verdict.Cause.CONFLICT,
    Verdict.Cause.OVER_BUDGET,
    Verdict.Cause.STACKED,
)


def approve(access: Access, edit: Edit) -> None:
    """Merge a held edit. If main has moved since its verdict, it is first checked against the new main,
    and merges unless that turns up something that the reviewer did not know of."""
    with acting.exclusively(edit):
        acting.check_approval(access, edit)
        verdict = edit.verdicts.latest()
        if verdict.main == commit_of(edit.workspace):
            acting.approve(access, edit)
            return
        known = [concern["cause"] for concern in verdict.concerns if concern["cause"] not in _NEVER_WAIVED]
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


def release_those_above(action: Action) -> None:
    """Judge again the held edits that were judged on top of one which has now been settled."""
    edit = action.edit
    if edit.state in Edit.OPEN:
        return
    for above in edit.workspace.edits.filter(state=Edit.State.HELD, parent__isnull=False).order_by("pk"):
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
    return edits.submit(
        access, files, base=main, title=f"Change the solver from {current} to {solver}", solver=solver
    )


def estimate(access: Access, files: Files) -> costs.Estimate:
    """What judging these files would cost, with nothing submitted."""
    access.require(Permission.PROPOSE)
    main = contents_of(access.workspace)
    return opening.plan(access.workspace, main, main, Contents(files)).estimate


def _reopen(access: Access, edit: Edit, **terms: Any) -> None:
    edit.state = Edit.State.JUDGING
    edit.save(update_fields=["state"])
    verdicts.request(access, edit, **terms)
