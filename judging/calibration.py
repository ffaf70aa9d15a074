"""What is known of how main behaves on each golden, kept from edit to edit so that it is paid for once.

A replay calibrates if it ran the old commit, or the new commit of an edit that was then merged. It
stops when its golden, the model or the manifest changes, or when a person overrules the gate.
"""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from judging import gate, replays
from judging.models import Replay
from runtime import jobs, roles
from runtime.models import Job, ModelRole
from skills import snapshots
from skills.manifest import Manifest
from skills.models import Action, Edit
from skills.repositories import commit_of, contents_of
from skills.repository import MAIN
from traces import goldens
from traces.matchers import canonical
from traces.models import Rollout
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, PawlError
from workspaces.models import Workspace

KIND = "calibrate"
LANE = "gate"
"""Verdicts and calibrations of a workspace take turns, so each builds on what the last one left."""


@dataclass(frozen=True)
class Standing:
    """How main does on one golden."""

    replays: Sequence[Replay]

    @property
    def outcomes(self) -> list[gate.Outcome]:
        return [gate.Outcome(replay.outcome) for replay in self.replays]

    @property
    def passes(self) -> int:
        return self.outcomes.count(gate.Outcome.PASS)

    @property
    def reproducible(self) -> bool | None:
        return gate.reproducible(self.outcomes)

    @property
    def cause(self) -> str:
        """Why main cannot reproduce it, if it cannot."""
        return self.replays[-1].cause if self.reproducible is False else ""


def harness_of(workspace: Workspace, manifest: Manifest) -> str:
    """A digest of all that shapes a replay's outcome apart from the golden and the edit."""
    solver = roles.setting_for(workspace, ModelRole.SOLVER)
    rules = manifest.model_dump(mode="json", include={"agent", "effects", "tool_error"})
    return hashlib.sha256(canonical([str(solver), rules]).encode(errors="replace")).hexdigest()


def standings(workspace: Workspace, harness: str = "") -> dict[int, Standing]:
    """The standing of every current golden version, by its id."""
    harness = harness or harness_of(workspace, contents_of(workspace).manifest)
    versions = goldens.current_versions(workspace)
    found: dict[int, list[Replay]] = {version: [] for version in versions.values_list("pk", flat=True)}
    known = _calibrating(workspace).filter(harness=harness, version__in=versions)
    for replay in known.select_related("rollout").order_by("pk"):
        found.get(replay.version_id, []).append(replay)
    return {version: Standing(seen[-gate.HISTORY :]) for version, seen in found.items()}


def history(workspace: Workspace, harness: str) -> dict[int, list[gate.Outcome]]:
    """The outcomes that the next verdict starts from. Lets go of those that it will not need."""
    kept = {
        # A crash every time is usually the machine's set-up, which may since have been mended.
        version: Standing([]) if all(map(_crashed, standing.replays)) else standing
        for version, standing in standings(workspace, harness).items()
    }
    needed = {replay.pk for standing in kept.values() for replay in standing.replays}
    surplus = set(_calibrating(workspace).filter(harness=harness).values_list("pk", flat=True)) - needed
    _forget(Replay.objects.filter(pk__in=surplus))
    return {version: standing.outcomes for version, standing in kept.items()}


def forget_before(job: Job, versions: Collection[int]) -> None:
    """Fresh replays have shown that main no longer behaves as these goldens' histories say."""
    _forget(_calibrating(job.workspace).filter(version__in=versions).exclude(job=job))


def forget_outrun(chosen: QuerySet[Replay]) -> None:
    """Main moved while these ran. `follow` could not see the unfinished ones, which tell of the old main."""
    _forget(chosen)


def follow(action: Action) -> None:
    """Keep the histories true to main when an action has moved it."""
    if action.ref != MAIN:
        return
    edit = action.edit
    known = _calibrating(edit.workspace)
    if action.kind == Action.Kind.UNDO:
        undone = edit.actions.filter(ref=MAIN, pk__lt=action.pk).latest("pk")
        _forget(
            known.filter(Q(created_at__gte=undone.created_at) | Q(verdict__edit=edit, side=Replay.Side.NEW))
        )
        if action.state == Edit.State.UNDONE:
            return
    verdict = edit.verdicts.latest()
    tried = verdict.replays.filter(side=Replay.Side.NEW, outcome__in=Replay.JUDGED)
    if action.kind != Action.Kind.MERGE:
        # The gate did not vouch for this edit, so only goldens that it always passed keep their past.
        unharmed = tried.exclude(version__in=tried.exclude(outcome=Replay.Outcome.PASS).values("version"))
        _forget(known.exclude(version__in=unharmed.values("version")))
    if verdict.main == action.old:
        tried.update(calibrates=True)


def start(access: Access, golden_ids: Iterable[int] = (), *, afresh: bool = False) -> Job:
    """Calibrate now what the next edit would have to. `afresh` first forgets what is known."""
    access.require(Permission.REVIEW)
    versions = goldens.current_versions(access.workspace)
    if golden_ids := list(golden_ids):
        versions = versions.filter(golden__in=golden_ids)
    if not (chosen := list(versions.values_list("pk", flat=True))):
        raise Invalid("There is no such golden to calibrate. Bless a trace first.")
    job = jobs.enqueue(access, KIND, {"versions": chosen, "afresh": afresh}, lane=LANE)
    access.audit("golden.calibrate", f"{len(chosen)} goldens")
    return job


def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    job = context.job
    if not job.replays.exists():
        main = commit_of(job.workspace)
        contents = contents_of(job.workspace, main)
        harness, chosen = harness_of(job.workspace, contents.manifest), set(job.payload["versions"])
        with context.transaction():
            context.save(main=main)
            if job.payload["afresh"]:
                forget_before(job, chosen)
            known = history(job.workspace, harness)
        wave = gate.calibration_wave({version: known[version] for version in chosen & known.keys()})
        if wave.asks:
            replays.launch(context, wave, 0, snapshots.store(job.workspace, contents.files), harness)
    if context.has_open_children:
        return jobs.WAIT
    moved = commit_of(job.workspace) != job.result["main"]
    with context.transaction():
        replays.close(job)
        if moved:
            forget_outrun(job.replays.all())
    if fault := job.replays.filter(outcome=Replay.Outcome.FAULT).first():
        raise PawlError(f"Calibration could not finish. {fault.cause}")
    return {"replays": job.replays.count()}


def _calibrating(workspace: Workspace) -> QuerySet[Replay]:
    return Replay.objects.filter(version__golden__workspace=workspace, calibrates=True)


def _forget(chosen: QuerySet[Replay]) -> None:
    chosen.update(calibrates=False)


def _crashed(replay: Replay) -> bool:
    return replay.rollout is not None and replay.rollout.ending == Rollout.Ending.CRASHED
