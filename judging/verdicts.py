"""The job that takes an edit from submission to its verdict, and acts on it.

It runs once for each wave of replays, and each time works out from stored rows where it stands.
"""

from dataclasses import asdict
from typing import Any

from django.db import transaction
from django.utils import timezone

from judging import calibration, gate, policy, replays, rulings
from judging.models import Replay, Verdict
from judging.rulings import Conclusion
from runtime import jobs
from runtime.models import Job
from skills import acting, edits, snapshots
from skills.merging import MergeConflict
from skills.models import Edit
from skills.repositories import commit_of, contents_of
from traces.models import GoldenVersion
from workspaces.access import Access
from workspaces.errors import Invalid, TooLarge

KIND = "judge"


def request(access: Access, edit: Edit) -> Verdict:
    job = jobs.enqueue(access, KIND, {"edit": edit.number}, lane=calibration.LANE)
    return Verdict.objects.create(edit=edit, job=job)


def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    while not context.has_open_children:
        verdict = context.job.verdicts.select_related("edit__workspace").latest()
        if not verdict.main:
            _open(context, verdict)
        elif not verdict.decision and commit_of(verdict.edit.workspace) != verdict.main:
            _restart(context, verdict)
            continue
        if not verdict.decision and _next_wave(context, verdict):
            break
        try:
            with acting.exclusively(verdict.edit):
                if _awaits(verdict):  # If not, this job acted before a crash.
                    _act(verdict, context.transaction)
        except acting.MainMoved:
            _restart(context, verdict)
            continue
        return {"edit": verdict.edit.number, "decision": verdict.decision}
    return jobs.WAIT


def hold_abandoned(job: Job | None = None) -> None:
    """Hold each edit whose job was cancelled or failed before it could act."""
    ended = Verdict.objects.filter(edit__state=Edit.State.JUDGING).exclude(job__state__in=Job.OPEN)
    for verdict in (ended.filter(job=job) if job else ended).select_related("edit__workspace", "job"):
        with acting.exclusively(verdict.edit):
            if not _awaits(verdict):
                continue
            with transaction.atomic():
                replays.close(verdict.job)
                _decide(verdict, rulings.fault(verdict.job.error))
            _act(verdict, transaction.atomic)


def _open(context: jobs.Context, verdict: Verdict) -> None:
    """Fix what is compared with what, and decide at once the edits that need no replay."""
    edit, workspace = verdict.edit, verdict.edit.workspace
    verdict.main = commit_of(workspace)
    main = contents_of(workspace, verdict.main)
    conclusion = None
    try:
        files = edits.merged_with(edit, verdict.main)
    except (MergeConflict, Invalid, TooLarge) as error:
        conclusion = rulings.conflict(str(error))
    else:
        verdict.protected = acting.protected_changes(workspace, verdict.main, files)
        if files == main.files:
            conclusion = rulings.unchanged()
        elif verdict.protected and not edit.by_admin:
            conclusion = rulings.forbidden(verdict.protected)
        else:
            verdict.old, verdict.new = (
                snapshots.store(workspace, main.files),
                snapshots.store(workspace, files),
            )
    with context.transaction():
        if conclusion:
            _decide(verdict, conclusion)
            return
        verdict.harness = calibration.harness_of(workspace, main.manifest)
        verdict.history = calibration.history(workspace, verdict.harness)
        chosen = policy.setting_of(workspace).policy
        verdict.thoroughness, verdict.replay_budget = (
            chosen.thoroughness,
            chosen.budget_for(len(verdict.history)),
        )
        verdict.save()


def _restart(context: jobs.Context, verdict: Verdict) -> None:
    """What was being judged is no longer what would be merged."""
    with context.transaction():
        replays.close(context.job)
        calibration.forget_outrun(verdict.replays.all())
        Verdict.objects.create(edit=verdict.edit, job=context.job)
        context.emit("restart", reason="Main moved, so the edit is judged against it afresh.")


def _next_wave(context: jobs.Context, verdict: Verdict) -> bool:
    """Launch the wave that the gate asks for and return True, or store the decision."""
    with context.transaction():
        replays.close(context.job)
    done = list(verdict.replays.order_by("pk"))
    if cause := replays.outage(verdict.replays.all()):
        conclusion = rulings.fault(cause)
    else:
        waves = replays.observations(done)
        step = gate.next_step(verdict.outcomes_on_main, waves, verdict.policy)
        if isinstance(step, gate.Wave):
            assert verdict.old is not None
            replays.launch(context, step, len(waves), verdict.old, verdict.harness, verdict)
            return True
        verdict.ruling = asdict(step)
        conclusion = rulings.conclude(step, _evidence(verdict, done), verdict.replay_budget)
    if verdict.protected:
        conclusion = rulings.for_approval(verdict.protected, conclusion)
    with context.transaction():
        calibration.forget_before(context.job, verdict.ruling.get("stale", ()))
        _decide(verdict, conclusion)
    return False


def _evidence(verdict: Verdict, done: list[Replay]) -> rulings.Evidence:
    versions = GoldenVersion.objects.filter(pk__in=verdict.outcomes_on_main)
    standings = calibration.standings(verdict.edit.workspace, verdict.harness).values()
    on_main = [replay for standing in standings for replay in standing.replays]
    on_main += [replay for replay in done if replay.side == Replay.Side.OLD]
    return rulings.Evidence(
        replays=done,
        names=dict(versions.values_list("pk", "golden__name")),
        unreproduced=next((standing.cause for standing in standings if standing.cause), ""),
        tools_on_main=frozenset(tool for replay in on_main for tool in replay.tools_called),
    )


def _decide(verdict: Verdict, conclusion: Conclusion) -> None:
    verdict.decision, verdict.cause, verdict.reason = conclusion.decision, conclusion.cause, conclusion.reason
    judged = verdict.replays.filter(outcome__in=Replay.JUDGED)
    verdict.simulated = judged.filter(rollout__trace__simulated=True).exists()
    verdict.decided_at = timezone.now()
    verdict.save()


def _awaits(verdict: Verdict) -> bool:
    return verdict.edit.state == Edit.State.JUDGING and verdict == verdict.edit.verdicts.latest()


def _act(verdict: Verdict, guard: acting.Guard) -> None:
    edit = verdict.edit
    reason = verdict.reason + ("\n\nThe replays ran on a simulated model." if verdict.simulated else "")
    if edit.dry_run or verdict.cause == Verdict.Cause.UNCHANGED:
        acting.leave(edit, guard=guard)
    elif verdict.decision == gate.Decision.PASS:
        acting.merge(edit, reason, onto=verdict.main, guard=guard)
    elif verdict.decision == gate.Decision.BLOCK:
        acting.revert(edit, reason, guard=guard)
    else:
        acting.hold(edit, reason, guard=guard)
