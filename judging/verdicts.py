"""The job that takes an edit from submission to its verdict, acts on it, and then explains it.

It runs once for each wave of replays, and each time works out from stored rows where it stands.
"""

from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from django.db import transaction

from judging import calibration, conclusions, culprits, deciding, gate, opening, replays, summaries
from judging.models import Verdict
from runtime import jobs, ledger
from runtime.models import Job
from skills import acting, stacks
from skills.models import Edit
from skills.repositories import commit_of
from workspaces.access import Access, Actor
from workspaces.errors import Forbidden, NotFound

KIND = "judge"

_NO_FINDING = (Verdict.Cause.FAULT, Verdict.Cause.NO_GOLDENS, Verdict.Cause.OVER_BUDGET)


def request(access: Access, edit: Edit, **terms: Any) -> Verdict:
    job = jobs.enqueue(access, KIND, {"edit": edit.number}, lane=calibration.LANE)
    job.allowance = ledger.budget_of(access.workspace).edit_dollars
    if not terms.get("afresh"):  # Only a person who asks for new replays buys the edit a new budget.
        job.spent = edit.verdicts.values_list("job__spent", flat=True).last() or Decimal(0)
    job.save(update_fields=["allowance", "spent"])
    return Verdict.objects.create(edit=edit, job=job, **terms)


def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    while not context.has_open_children:
        verdict = context.job.verdicts.select_related("edit__workspace").latest()
        if not _awaits(verdict):
            _announce(context, verdict)
            if not (culprits.advance(context, verdict) or summaries.request(context, verdict)):
                return {"edit": verdict.edit.number, "decision": verdict.decision}
        elif not verdict.main:
            _open(context, verdict)
        elif verdict.decision:
            _conclude(context, verdict)
        elif _is_outdated(verdict):
            _restart(context, verdict)
        else:
            deciding.advance(context, verdict)
    return jobs.WAIT


def hold_abandoned(job: Job | None = None) -> None:
    """Hold each edit whose job was cancelled or failed before it could act."""
    ended = Verdict.objects.filter(edit__state=Edit.State.JUDGING).exclude(job__state__in=Job.OPEN)
    for verdict in (ended.filter(job=job) if job else ended).select_related("edit__workspace", "job"):
        acting.tidy(verdict.edit.workspace, partial(_hold_for_fault, verdict))


def _hold_for_fault(verdict: Verdict) -> None:
    with acting.exclusively(verdict.edit):
        verdict.job.refresh_from_db()
        if verdict.job.is_open or not _awaits(verdict):
            return
        verdict.main = verdict.main or commit_of(verdict.edit.workspace)
        with transaction.atomic():
            replays.close(verdict.job)
            deciding.decide(verdict, [conclusions.fault(verdict.job.error)])
        _act(verdict, transaction.atomic)


def _open(context: jobs.Context, verdict: Verdict) -> None:
    conclusion = opening.prepare(verdict)
    with context.transaction():
        if conclusion:
            deciding.decide(verdict, [conclusion])
        else:
            verdict.save()


def _conclude(context: jobs.Context, verdict: Verdict) -> None:
    with acting.exclusively(verdict.edit):
        if not _awaits(verdict):  # This job acted before a crash.
            return
        if not _is_outdated(verdict):
            with suppress(acting.MainMoved):
                _act(verdict, context.transaction)
                return
    _restart(context, verdict)


def _announce(context: jobs.Context, verdict: Verdict) -> None:
    """Apart from acting, since after a crash it may be the sweep that finishes the action."""
    if verdict.decision and "decision" not in context.job.result:
        with context.transaction():
            context.save(decision=verdict.decision)
            context.emit("decided", decision=verdict.decision)


def _restart(context: jobs.Context, verdict: Verdict) -> None:
    with context.transaction():
        replays.close(context.job)
        calibration.forget(verdict.replays.all())
        Verdict.objects.create(edit=verdict.edit, job=context.job, approver=verdict.approver, approved=verdict.approved)
        context.emit("restart", reason="Main or its models have changed, so the edit is judged afresh.")


def _awaits(verdict: Verdict) -> bool:
    return verdict.edit.state == Edit.State.JUDGING and verdict == verdict.edit.verdicts.latest()


def _is_outdated(verdict: Verdict) -> bool:
    """Whether what was being judged is no longer what would be merged, or is no longer run as it was."""
    workspace = verdict.edit.workspace
    beneath = [edit.number for edit in stacks.beneath(verdict.edit)]
    return beneath != verdict.beneath or calibration.has_moved(workspace, verdict.main, verdict.harness)


def _act(verdict: Verdict, guard: acting.Guard) -> None:
    edit = verdict.edit
    reason = verdict.reason + ("\n\nThe replays ran on a simulated model." if verdict.simulated else "")
    if edit.dry_run or verdict.cause == Verdict.Cause.UNCHANGED:
        acting.leave(edit, guard=guard)
    elif _merged_as_approved(verdict, guard):
        return
    elif verdict.decision == gate.Decision.PASS:
        acting.merge(edit, reason, onto=verdict.main, guard=guard)
    elif verdict.decision == gate.Decision.BLOCK:
        acting.revert(edit, reason, guard=guard)
    else:
        acting.hold(edit, reason, unjudged=all(each["cause"] in _NO_FINDING for each in verdict.concerns), guard=guard)


def _merged_as_approved(verdict: Verdict, guard: acting.Guard) -> bool:
    if verdict.approver is None or not conclusions.points_against(verdict) <= set(verdict.approved):
        return False
    try:
        access = Actor(verdict.approver).open(verdict.edit.workspace.name)
        acting.approve(access, verdict.edit, state=Edit.State.JUDGING, guard=guard)
    except (Forbidden, NotFound):  # They have lost the right since.
        return False
    return True
