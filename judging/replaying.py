"""The job that makes one replay: a rollout of a golden, and its grade."""

from typing import Any

from django.db.models import QuerySet

from judging import grading, replays
from judging.models import Replay
from runtime import jobs, prepared
from runtime.models import ModelSetting
from skills import snapshots
from skills.contents import Contents
from skills.manifest import EffectClass, Manifest
from skills.models import Snapshot
from traces import conversation, effects, privacy, rollouts
from traces.agents.task import Task
from traces.folders import footprints
from traces.models import Rollout, Trace
from workspaces.errors import PawlError

DESTROYED = "in its folder: "
"""Starts the name of a hard effect that no tool had. The rest is a phrase with the agent for its subject."""

_GRADED = ("outcome", "cause", "hearing", "judge_tokens", "calibrates", "tools_called", "skills_read", "hard_effects")


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    [replay] = _with_its_golden(payload["replay"])
    if replay.outcome != Replay.Outcome.PENDING:
        return {}
    is_main = replay.snapshot_id == payload["main"]
    main = snapshots.load(replay.snapshot if is_main else Snapshot.objects.get(pk=payload["main"]))
    solver = ModelSetting.objects.get(pk=payload["solver"]) if payload["solver"] else None
    performance, grade = perform(context, replay, main, payload["play_user"], solver)
    with rollouts.saving(context, performance, Trace.Source.REPLAYED) as rollout:
        replay.rollout = rollout
        prepared.save(replay, "rollout", *_GRADED)
        if grade:
            grading.record(replay, grade)
        golden = replay.version.golden_id
        context.emit("replay", replay=replay.pk, golden=golden, side=replay.side, outcome=replay.outcome)
        has_faulted = replay.outcome == Replay.Outcome.FAULT
        if has_faulted and replays.outage(Replay.objects.filter(job=replay.job_id, verdict=replay.verdict_id)):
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
