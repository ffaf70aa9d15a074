"""What is known of how main behaves on each golden, kept from edit to edit so that it is paid for once.

A replay calibrates if it ran the old commit, or the new commit of an edit that was then merged. It
stops when its golden, the model or the manifest changes, or when a person overrules the gate.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from judging import gate, metric_criterion, policy, replays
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

_SHAPING_ROLES = (ModelRole.SOLVER, ModelRole.SCREEN, ModelRole.CHECK, ModelRole.ADJUDICATE)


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
    models = roles.settings_for(workspace, _SHAPING_ROLES)
    rules = manifest.model_dump(mode="json", include={"agent", "effects", "shims", "local", "live", "tool_error"})
    parts = [[model and model.identity for model in models], rules, policy.setting_of(workspace).play_user]
    if metric := metric_criterion.use_of(workspace).gate_id:  # Only then, so that earlier calibrations stay good.
        parts.append(metric)
    return hashlib.sha256(canonical(parts).encode(errors="replace")).hexdigest()


def has_moved(workspace: Workspace, main: str, harness: str) -> bool:
    """Whether main, or how it is run, has changed since these were taken. The harness may be blank."""
    if commit_of(workspace) != main:
        return True
    return bool(harness) and harness != harness_of(workspace, contents_of(workspace, main).manifest)


def stage_of(workspace: Workspace) -> replays.Stage:
    """For replays of main as it is now."""
    main = commit_of(workspace)
    contents = contents_of(workspace, main)
    return replays.Stage(snapshots.store(workspace, contents.files), harness_of(workspace, contents.manifest), main)


def standings(workspace: Workspace, harness: str = "", forks: Mapping[int, int] | None = None) -> dict[int, Standing]:
    """The standing of each current golden version, by its id.

    Replays that start later in a conversation have less to get wrong, so each fork has a record of its
    own. `forks` says which versions are wanted, at which fork; by default all, each at its earliest.
    """
    harness = harness or harness_of(workspace, contents_of(workspace).manifest)
    versions = goldens.current_versions(workspace)
    if forks is not None:
        versions = versions.filter(pk__in=forks)
    records: defaultdict[int, defaultdict[int, list[Replay]]] = defaultdict(lambda: defaultdict(list))
    known = _calibrating(workspace).filter(harness=harness, version__in=versions)
    for replay in known.select_related("rollout").defer("hearing").order_by("pk"):
        records[replay.version_id][replay.fork].append(replay)
    if forks is None:
        forks = {version: min(by_fork) for version, by_fork in records.items()}
    return {
        version: Standing(records[version][forks.get(version, 0)][-gate.HISTORY :])
        for version in versions.values_list("pk", flat=True)
    }


def tools_seen(workspace: Workspace, harness: str) -> frozenset[str]:
    """Every tool that main is known to call, on any golden."""
    called = _calibrating(workspace).filter(harness=harness).values_list("tools_called", flat=True).distinct()
    return frozenset().union(*called)


def history(workspace: Workspace, harness: str, forks: Mapping[int, int]) -> dict[int, list[gate.Outcome]]:
    """The outcomes that the next verdict starts from, for the versions in `forks`. Lets go of older ones."""
    kept = {
        # A crash every time is usually the machine's set-up, which may since have been mended.
        version: Standing([]) if all(map(_crashed, standing.replays)) else standing
        for version, standing in standings(workspace, harness, forks).items()
    }
    needed = {replay.pk for standing in kept.values() for replay in standing.replays}
    known = _calibrating(workspace).filter(harness=harness).values_list("pk", "version", "fork")
    surplus = [pk for pk, version, fork in known if forks.get(version) == fork and pk not in needed]
    forget(Replay.objects.filter(pk__in=surplus))
    return {version: standing.outcomes for version, standing in kept.items()}


def forget_before(job: Job, versions: Collection[int]) -> None:
    """Fresh replays have shown that main no longer behaves as these goldens' histories say."""
    forget(_calibrating(job.workspace).filter(version__in=versions).exclude(job=job))


def forget(chosen: QuerySet[Replay]) -> None:
    """These no longer tell how main behaves: it has changed since they ran, or while they did."""
    chosen.update(calibrates=False)


def follow(action: Action) -> None:
    """Keep the histories true to main when an action has moved it."""
    if action.ref != MAIN:
        return
    edit = action.edit
    known = _calibrating(edit.workspace)
    if action.kind == Action.Kind.UNDO:
        undone = edit.actions.filter(ref=MAIN, pk__lt=action.pk).latest("pk")
        forget(known.filter(Q(created_at__gte=undone.created_at) | Q(verdict__edit=edit, side=Replay.Side.NEW)))
        if action.state == Edit.State.UNDONE:
            return
    verdict = edit.verdicts.latest()
    tried = verdict.evidence.filter(side=Replay.Side.NEW, outcome__in=Replay.JUDGED)
    passed = tried.filter(outcome=Replay.Outcome.PASS).values("version")
    # A golden that the edit has mended would otherwise look flaky, and its next break would go unnoticed.
    forget(known.filter(version__in=passed).exclude(version__in=verdict.ruling.get("counted", [])))
    if action.kind != Action.Kind.MERGE:
        # The gate did not vouch for this edit, so only goldens that it always passed keep their past.
        unharmed = tried.exclude(version__in=tried.exclude(outcome=Replay.Outcome.PASS).values("version"))
        affected = known.filter(version__in=verdict.outcomes_on_main) if verdict.choices else known
        forget(affected.exclude(version__in=unharmed.values("version")))
    if verdict.main == action.old and not verdict.beneath:
        # A change of model has taken over by now, and these replays ran on it.
        harness = edit.solver and harness_of(edit.workspace, contents_of(edit.workspace, action.old).manifest)
        tried.update(calibrates=True, commit=action.new, harness=harness or verdict.harness)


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
        stage, chosen = stage_of(job.workspace), job.payload["versions"]
        with context.transaction():
            context.save(main=stage.commit, harness=stage.harness)
            if job.payload["afresh"]:
                forget_before(job, chosen)
            wave = gate.calibration_wave(history(job.workspace, stage.harness, dict.fromkeys(chosen, 0)))
        if wave.asks:
            replays.launch(context, stage, replays.drafts(stage, wave, 0))
    if context.has_open_children:
        return jobs.WAIT
    moved = has_moved(job.workspace, job.result["main"], job.result["harness"])
    with context.transaction():
        replays.close(job)
        if moved:
            forget(job.replays.all())
    if fault := job.replays.filter(outcome=Replay.Outcome.FAULT).first():
        raise PawlError(f"Calibration could not finish. {fault.cause}")
    return {"replays": job.replays.count()}


def _calibrating(workspace: Workspace) -> QuerySet[Replay]:
    return Replay.objects.filter(version__golden__workspace=workspace, calibrates=True)


def _crashed(replay: Replay) -> bool:
    return replay.rollout is not None and replay.rollout.ending == Rollout.Ending.CRASHED
