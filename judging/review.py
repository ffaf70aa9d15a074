"""What people ask of the gate: to overrule it, to run it again, to try a model, or to name its price."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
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
from workspaces.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge
from workspaces.rows import one

AT_ONCE = 100


@dataclass(frozen=True)
class Outcome:
    edits: list[Edit]
    refused: list[tuple[int, str]]
    """The numbers of the edits that stay as they were, each with the reason."""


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


def act_on_many(access: Access, verb: str, numbers: Collection[int]) -> Outcome:
    """One edit that cannot be acted on does not stop the rest."""
    access.require(Permission.REVIEW)
    if verb not in ACTIONS:
        raise Invalid(f"Say what to do with the edits: {', '.join(ACTIONS)}.")
    if not numbers:
        raise Invalid("No edit was chosen. Select at least one.")
    if len(numbers) > AT_ONCE:
        raise TooLarge(f"At most {AT_ONCE} edits can be acted on at once. Choose fewer.")
    outcome = Outcome([], [])
    # Settling an edit sends those built on it back to the gate, so what takes edits away starts from the top.
    for number in sorted(set(numbers), reverse=verb in ("reject", "undo")):
        try:
            edit = one(access.workspace.edits.all(), "edit", number=number)
            ACTIONS[verb](access, edit)
            outcome.edits.append(edit)
        except (Conflict, Forbidden, Invalid, NotFound) as error:
            outcome.refused.append((number, str(error)))
    return outcome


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
