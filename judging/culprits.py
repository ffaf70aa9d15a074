"""Finding the hunk at fault in a blocked edit, and offering the rest of it."""

from judging import bisection, deciding, replays
from judging.models import Replay, Verdict
from runtime import jobs
from skills import diffs, edits, hunks, merging, snapshots
from skills.files import Files
from skills.models import Edit
from skills.repositories import contents_of
from workspaces.access import Access, Permission
from workspaces.errors import Conflict

_FAILED = {Replay.Outcome.FAIL: True, Replay.Outcome.PASS: False}


def advance(context: jobs.Context, verdict: Verdict) -> bool:
    """Launch the next probes and return True, or store what was found."""
    if verdict.cause != Verdict.Cause.REGRESSION or verdict.edit.solver_id or verdict.culprit:
        return False
    if verdict.reuses and verdict.reuses.culprit:
        _store(context, verdict, verdict.reuses.culprit)
        return False
    replays.close(context.job, context.transaction)
    old, new = _files(verdict)
    count = len(hunks.split(old, new))
    done = list(context.job.replays.filter(purpose=Replay.Purpose.BISECT).order_by("pk"))
    trials = [
        bisection.Trial(bisection.Probe(tuple(r.hunks), r.version_id), _FAILED.get(Replay.Outcome(r.outcome)))
        for r in done
    ]
    step = bisection.next_step(count, verdict.ruling["suspects"], trials)
    if isinstance(step, tuple):
        wave = done[-1].wave + 1 if done else 0
        replays.launch(context, deciding.stage_of(verdict), [_probe(verdict, probe, wave) for probe in step])
        return True
    if step is not None:
        diff = diffs.unified(diffs.diff(old, hunks.apply(old, new, step.hunks)))
        found = {"hunks": step.hunks, "of": count, "rest_passed": step.rest_passed, "diff": diff, "replays": len(done)}
        _store(context, verdict, found)
    return False


def diff_of(verdict: Verdict) -> list[diffs.FileDiff]:
    old, new = _files(verdict)
    return diffs.diff(old, hunks.apply(old, new, verdict.culprit["hunks"]))


def submit_rest(access: Access, edit: Edit) -> Edit:
    """The edit less its culprit, as a new edit that meets the gate like any other."""
    access.require(Permission.PROPOSE)
    verdict = edit.verdicts.latest()
    if not verdict.culprit or len(verdict.culprit["hunks"]) == verdict.culprit["of"]:
        raise Conflict(
            f"No part of {edit} was singled out as the cause, so there is no rest to submit. Submit a smaller edit."
        )
    old, new = _files(verdict)
    rest = hunks.apply(old, new, set(range(verdict.culprit["of"])) - set(verdict.culprit["hunks"]))
    # From the edit's own base, so that it neither undoes later merges nor carries the edits beneath it.
    files = merging.merge(old, contents_of(edit.workspace, edit.base).files, rest)
    return edits.submit(access, files, base=edit.base, title=f"The rest of {edit}: {edit.title}")


def _probe(verdict: Verdict, probe: bisection.Probe, wave: int) -> Replay:
    return Replay(
        version_id=probe.golden,
        snapshot=snapshots.store(verdict.edit.workspace, hunks.apply(*_files(verdict), probe.hunks)),
        harness=verdict.harness,
        side=Replay.Side.NEW,
        purpose=Replay.Purpose.BISECT,
        wave=wave,
        ask=0,
        fork=verdict.choices[str(probe.golden)]["fork"],
        hunks=probe.hunks,
    )


def _files(verdict: Verdict) -> tuple[Files, Files]:
    old, new = verdict.sides
    return snapshots.load(old).files, snapshots.load(new).files


def _store(context: jobs.Context, verdict: Verdict, culprit: object) -> None:
    verdict.culprit = culprit
    with context.transaction():
        verdict.save(update_fields=["culprit"])
        context.emit("culprit")
