"""Running the gate's waves as child jobs, and reading back what they found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from judging import gate, grading, policy
from judging.models import Replay, Verdict
from runtime import jobs, prepared
from runtime.models import Job, ModelSetting
from skills import acting, snapshots
from skills.contents import Contents
from skills.manifest import EffectClass, Manifest
from skills.models import Snapshot
from traces import conversation, effects, privacy, rollouts
from traces.agents.task import Task
from traces.folders import footprints
from traces.models import Golden, Rollout, Trace
from workspaces.errors import PawlError

KIND = "replay"
DESTROYED = "in its folder: "
"""Starts the name of a hard effect that no tool had. The rest is a phrase with the agent for its subject."""
FAULTS_TOLERATED = 2
FAULT_SHARE = 0.05
"""A fault has already been retried. Past both of these, or past the first on one golden, it is an outage,
and the rest of the wave is not worth running."""

_GRADED = ("outcome", "cause", "hearing", "judge_tokens", "calibrates", "tools_called", "skills_read", "hard_effects")
_SIDES = {
    gate.Purpose.CALIBRATE: [Replay.Side.OLD],
    gate.Purpose.SCREEN: [Replay.Side.NEW],
    gate.Purpose.PAIR: [Replay.Side.OLD, Replay.Side.NEW],
}


@dataclass(frozen=True)
class Stage:
    """What all the replays of one job share."""

    main: Snapshot
    """Where the manifest comes from, and what the old side runs."""
    harness: str
    commit: str = ""
    """Main's commit, if `main` is exactly that. Only then does the old side tell how main behaves."""


def drafts(stage: Stage, wave: gate.Wave, number: int, verdict: Verdict | None = None) -> list[Replay]:
    """Unsaved replays for a wave. The two sides of a pair stand together, so that they meet the same load."""
    return [
        Replay(
            verdict=verdict,
            version_id=ask.golden,
            snapshot_id=verdict.new_id if verdict and side == Replay.Side.NEW else stage.main.pk,
            harness=stage.harness,
            commit=stage.commit if side == Replay.Side.OLD else "",
            side=side,
            purpose=ask.purpose,
            wave=number,
            ask=place,
            stake=ask.stake,
            fork=verdict.choices[str(ask.golden)]["fork"] if verdict else 0,
        )
        for place, ask in enumerate(wave.asks)
        # Neither side always goes first, or a tiring provider would always hurt the same one.
        for side in _SIDES[ask.purpose][:: -1 if place % 2 else 1]
    ]


def launch(context: jobs.Context, stage: Stage, replays: Sequence[Replay], solver: int | None = None) -> None:
    """Store a wave's replays, and start a child job for each. `solver` is a model for the new side to try."""
    shared = {"main": stage.main.pk, "play_user": policy.setting_of(context.job.workspace).play_user}
    for replay in replays:
        replay.job = context.job
    with context.transaction():
        payloads = [
            {**shared, "replay": replay.pk, "solver": solver if replay.side == Replay.Side.NEW else None}
            for replay in Replay.objects.bulk_create(replays)
        ]
        jobs.spawn(context.job, KIND, payloads)
        context.emit("wave", number=replays[0].wave, replays=len(replays))


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    [replay] = _with_its_golden(payload["replay"])
    if replay.outcome != Replay.Outcome.PENDING:
        return {}
    is_main = replay.snapshot_id == payload["main"]
    main = snapshots.load(replay.snapshot if is_main else Snapshot.objects.get(pk=payload["main"]))
    solver = ModelSetting.objects.get(pk=payload["solver"]) if payload["solver"] else None
    performance, grade = perform(context, replay, main, payload["play_user"], solver)
    with context.transaction():
        replay.rollout = rollouts.save(context, performance, Trace.Source.REPLAYED)
        prepared.save(replay, "rollout", *_GRADED)
        if grade:
            grading.record(replay, grade)
        golden = replay.version.golden_id
        context.emit("replay", replay=replay.pk, golden=golden, side=replay.side, outcome=replay.outcome)
        has_faulted = replay.outcome == Replay.Outcome.FAULT
        if has_faulted and outage(Replay.objects.filter(job=replay.job_id, verdict=replay.verdict_id)):
            jobs.cancel_siblings(context.job)
        jobs.finish(context)
    return {}


def perform(
    context: jobs.Context, replay: Replay, main: Contents, play_user: bool, solver: ModelSetting | None = None
) -> tuple[rollouts.Performance, grading.Grade | None]:
    """Run and grade a replay, and leave the outcome on it, unsaved."""
    task, scene = _task(replay, main.manifest, play_user), footprints.scene_of(replay.version.trace)
    performance = rollouts.perform(context, replay.snapshot, main.manifest, task, solver, scene)
    performance.messages = privacy.masked_messages(performance.masker, performance.messages)
    return performance, _grade(context, replay, performance, main)


def close(job: Job, guard: acting.Guard = transaction.atomic) -> None:
    """Account for the replays whose jobs ended without storing an outcome."""
    pending = job.replays.filter(outcome=Replay.Outcome.PENDING)
    if not pending.exists():
        return
    with guard():
        for child in job.children.filter(kind=KIND, state=Job.State.FAILED):
            pending.filter(pk=child.payload["replay"]).update(outcome=Replay.Outcome.FAULT, cause=child.error)
        pending.update(outcome=Replay.Outcome.DROPPED)


def outage(replays: QuerySet[Replay]) -> str:
    """The cause, if too many of these replays have faulted to go on."""
    faults = list(replays.filter(outcome=Replay.Outcome.FAULT).order_by("pk").values_list("version", "cause"))
    if len(faults) <= FAULTS_TOLERATED:
        return ""
    judged = replays.filter(outcome__in=Replay.JUDGED).count()
    version, count = Counter(version for version, _ in faults).most_common(1)[0]
    cause = next(cause for faulted, cause in faults if faulted == version)
    if count > FAULTS_TOLERATED and judged and count == len(faults):
        return f"{cause} This happened on only one golden, “{Golden.objects.get(versions=version)}”."
    return cause if count > FAULTS_TOLERATED or len(faults) > FAULT_SHARE * judged else ""


def observations(replays: Iterable[Replay]) -> list[list[gate.Observation]]:
    """The gate's view of finished waves. An ask with a fault on either side is left out whole."""
    waves: list[list[gate.Observation]] = []
    for _, wave in groupby(sorted(replays, key=lambda replay: (replay.wave, replay.ask)), lambda replay: replay.wave):
        waves.append([])
        for _, asked in groupby(wave, lambda replay: replay.ask):
            sides = list(asked)
            if all(replay.outcome in Replay.JUDGED for replay in sides):
                seen = {replay.side: gate.Outcome(replay.outcome) for replay in sides}
                ask = gate.Ask(sides[0].version_id, gate.Purpose(sides[0].purpose), sides[0].stake)
                waves[-1].append(gate.Observation(ask, seen.get(Replay.Side.OLD), seen.get(Replay.Side.NEW)))
    return waves


@prepared.select
def _with_its_golden(replay_id: int) -> QuerySet[Replay]:
    related = ("version__trace__footprint__start", "version__golden__trace", "snapshot")
    return Replay.objects.select_related(*related).filter(pk=replay_id)


def _task(replay: Replay, manifest: Manifest, play_user: bool) -> Task:
    version = replay.version
    # A golden that was blessed again has a replay for its trace, and replays store no tools.
    tools = (version.golden.trace if version.trace.source == Trace.Source.REPLAYED else version.trace).tool_specs
    recorded = version.trace.conversation
    return Task(
        version.turns,
        version.cassette,
        version.matchers,
        tools,
        recorded,
        0 if manifest.agent.shell else replay.fork,  # A shell can read any file of the commit, at any time.
        play_user and version.exemplary,
        model=version.golden.trace.model,
        recorded_at=version.golden.trace.created_at,
    )


def _grade(
    context: jobs.Context, replay: Replay, performance: rollouts.Performance, main: Contents
) -> grading.Grade | None:
    # What the agent did before a fault, it still did.
    calls = conversation.calls_in(performance.messages)
    files = footprints.mismatches(replay.version, performance.work)
    # These stand among the tools, so that the gate asks of them too whether main was ever seen to do the same.
    destroyed = {
        DESTROYED + mismatch.phrase: EffectClass.DESTRUCTIVE for mismatch in files if mismatch.kind == "destroyed"
    }
    replay.tools_called = sorted({*(call.tool for call in calls), *destroyed})
    replay.skills_read = sorted(conversation.skills_read(performance.messages))
    hard = (effect for effect in effects.effects_of(calls, main.manifest) if effect.effect_class.hard)
    replay.hard_effects = {effect.name: effect.effect_class for effect in hard} | destroyed

    grade = None
    replay.outcome, replay.cause = Replay.Outcome.FAULT, performance.cause
    if performance.ending == Rollout.Ending.CRASHED:
        replay.outcome = Replay.Outcome.FAIL
    elif performance.ending == Rollout.Ending.FINISHED:
        try:
            grade = grading.grade(context, replay.version, performance.messages, main, files)
        except PawlError as error:
            replay.cause = str(error)
        else:
            replay.outcome, replay.cause = grade.outcome, grade.cause
            replay.hearing, replay.judge_tokens = grade.hearing, grade.judge_tokens
    replay.calibrates = bool(replay.commit) and replay.outcome in Replay.JUDGED
    return grade
