"""Taking back a merged run that did harm.

An alarm on main's pass rate may name several edits. So where it names a run's, main is replayed in fresh pairs, with
that edit and without, and the revert is submitted only if those confirm it. The revert then meets the gate.
"""

from itertools import cycle, islice
from typing import Any

from evolution.acceptance.sequential import wealth
from evolution.kit import Kit
from evolution.models import Run
from judging import alarms
from runtime import jobs
from runtime.models import Job
from skills import edits, snapshots, stacks
from skills.merging import MergeConflict
from skills.models import Edit
from skills.repositories import commit_of, contents_of
from skills.repository import MAIN
from traces import goldens
from workspaces.access import Access
from workspaces.errors import Conflict, PawlError
from workspaces.models import Workspace

KIND = "run_harm"
REPLAY = "run_harm_replay"
MOST_PAIRS = 60
_WAVE = 6
_CONFIRMED, _CLEARED = 20.0, 0.2


def look_into_alarms(workspace: Workspace) -> None:
    for alarm in alarms.standing(workspace):
        for run in workspace.runs.filter(edit__number__in=alarm.edits, edit__state=Edit.State.MERGED, revert=None):
            versions = goldens.current_versions(workspace).filter(**{"golden": alarm.golden} if alarm.golden else {})
            payload = {"run": run.pk, "versions": list(versions.order_by("pk").values_list("pk", flat=True))}
            earlier = workspace.jobs.filter(kind=KIND, lane=KIND, created_at__gte=alarm.created_at)
            if all(job.payload != payload for job in earlier):
                jobs.enqueue(Access(workspace), KIND, payload, lane=KIND)


def confirm(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    job = context.job
    if context.has_open_children:
        return jobs.WAIT
    workspace, run = job.workspace, Run.objects.select_related("edit").get(pk=job.payload["run"])
    if run.revert_id or not run.edit or run.edit.state != Edit.State.MERGED:
        return {"run": run.pk}
    if "commit" not in job.result:
        context.save(run=run.pk, commit=commit_of(workspace))
    commit, merge = job.result["commit"], run.edit.actions.filter(ref=MAIN).latest("pk")
    main = contents_of(workspace, commit).files
    try:
        without = stacks.carry(workspace, merge.new, merge.old, onto=main)
    except MergeConflict as error:
        raise Conflict(
            f"An alarm names {run.edit}, the result of {run}, which cannot be tried without or taken back: later edits "
            f"changed the same lines of {error.paths[0]}. Read its diff, and take out by hand what may do harm."
        ) from None
    margins, pairs = _margins(job), job.children.count() // 2
    if wealth(margins) >= _CONFIRMED:
        title = f"Revert {run}: goldens did better without it in {margins.count(1)} of {len(margins)} pairs of replays"
        run.revert = edits.submit(Access(workspace), without, base=commit, title=title, key=f"revert-{merge.new}")
        run.save(update_fields=["revert"])
        return {"confirmed": True}
    if pairs >= MOST_PAIRS or wealth(margins) <= _CLEARED:
        return {"confirmed": False}
    sides = [snapshots.store(workspace, files).pk for files in (main, without)]
    wave = islice(cycle(job.payload["versions"]), pairs, pairs + _WAVE)
    with context.transaction():
        jobs.spawn(job, REPLAY, ({"main": sides[0], "snapshot": side, "versions": [v]} for v in wave for side in sides))
    return jobs.WAIT


def replay(context: jobs.Context) -> dict[str, Any]:
    payload, stored = context.job.payload, context.job.workspace.snapshots
    kit = Kit(context, snapshots.load(stored.get(pk=payload["main"])), stored.get(pk=payload["snapshot"]))
    return {"outcome": kit.replay(payload["versions"][0])[0]}


def _margins(job: Job) -> list[int]:
    """1 where only main failed, and -1 where only the revert did."""
    children = list(job.children.order_by("pk"))
    if (last := children[-2 * _WAVE :]) and all(child.state != Job.State.DONE for child in last):
        raise PawlError(last[0].error)
    outcomes = [child.result.get("outcome") for child in children]
    return [(a == "fail") - (b == "fail") for a, b in zip(outcomes[::2], outcomes[1::2], strict=True) if a and b]
