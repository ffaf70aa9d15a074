"""Running the gate's waves as child jobs, and reading back what they found."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from django.db.models import QuerySet

from judging import gate, level0
from judging.models import Replay, Verdict
from runtime import jobs
from runtime.models import Job
from skills import snapshots
from skills.manifest import Manifest
from skills.models import Snapshot
from traces import conversation, effects, rollouts
from traces.agents.task import Task
from traces.models import Rollout, Trace

KIND = "replay"
FAULTS_TOLERATED = 2
"""Each has already been retried. One more means an outage, and the rest of the wave is not worth running."""

_SIDES = {
    gate.Purpose.CALIBRATE: [Replay.Side.OLD],
    gate.Purpose.SCREEN: [Replay.Side.NEW],
    gate.Purpose.PAIR: [Replay.Side.OLD, Replay.Side.NEW],
}


def launch(
    context: jobs.Context,
    wave: gate.Wave,
    number: int,
    old: Snapshot,
    harness: str,
    verdict: Verdict | None = None,
) -> None:
    """Start a wave. The two sides of a pair are queued together, so that they meet the same load."""
    sides = {Replay.Side.OLD: old.pk, Replay.Side.NEW: verdict.new_id if verdict else None}
    with context.transaction():
        replays = Replay.objects.bulk_create(
            Replay(
                job=context.job,
                verdict=verdict,
                version_id=ask.golden,
                snapshot_id=sides[side],
                harness=harness,
                side=side,
                purpose=ask.purpose,
                wave=number,
                ask=place,
                stake=ask.stake,
            )
            for place, ask in enumerate(wave.asks)
            # Neither side always goes first, or a tiring provider would always hurt the same one.
            for side in _SIDES[ask.purpose][:: -1 if place % 2 else 1]
        )
        jobs.spawn(context.job, KIND, ({"replay": replay.pk, "main": old.pk} for replay in replays))
        context.emit("wave", number=number, replays=len(replays))


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    replay = Replay.objects.select_related("version__trace", "snapshot").get(pk=payload["replay"])
    if replay.outcome != Replay.Outcome.PENDING:
        return {}
    main = (
        replay.snapshot if replay.snapshot_id == payload["main"] else Snapshot.objects.get(pk=payload["main"])
    )
    manifest = snapshots.load(main).manifest
    version = replay.version
    turns = conversation.user_turns(version.trace.conversation)
    task = Task(turns, version.cassette, version.matchers, version.trace.tool_specs)
    performance = rollouts.perform(context, replay.snapshot, manifest, task)
    _grade(replay, performance, manifest)
    with context.transaction():
        replay.rollout = rollouts.save(context, performance, Trace.Source.REPLAYED)
        replay.save()
        context.emit(
            "replay", replay=replay.pk, golden=version.golden_id, side=replay.side, outcome=replay.outcome
        )
        fellows = Replay.objects.filter(job=replay.job_id, verdict=replay.verdict_id)
        if replay.outcome == Replay.Outcome.FAULT and outage(fellows):
            jobs.cancel_siblings(context.job)
    return {}


def close(job: Job) -> None:
    """Account for the replays whose jobs ended without storing an outcome."""
    pending = job.replays.filter(outcome=Replay.Outcome.PENDING)
    if not pending.exists():
        return
    for child in job.children.filter(state=Job.State.FAILED):
        pending.filter(pk=child.payload["replay"]).update(outcome=Replay.Outcome.FAULT, cause=child.error)
    pending.update(outcome=Replay.Outcome.DROPPED)


def outage(replays: QuerySet[Replay]) -> str:
    """The cause, if too many of these replays have faulted to go on."""
    causes = list(replays.filter(outcome=Replay.Outcome.FAULT).order_by("pk").values_list("cause", flat=True))
    return causes[0] if len(causes) > FAULTS_TOLERATED else ""


def observations(replays: Iterable[Replay]) -> list[list[gate.Observation]]:
    """The gate's view of finished waves. An ask with a fault on either side is left out whole."""
    waves: list[list[gate.Observation]] = []
    for _, wave in groupby(
        sorted(replays, key=lambda replay: (replay.wave, replay.ask)), lambda replay: replay.wave
    ):
        waves.append([])
        for _, asked in groupby(wave, lambda replay: replay.ask):
            sides = list(asked)
            if all(replay.outcome in Replay.JUDGED for replay in sides):
                seen = {replay.side: gate.Outcome(replay.outcome) for replay in sides}
                ask = gate.Ask(sides[0].version_id, gate.Purpose(sides[0].purpose), sides[0].stake)
                waves[-1].append(gate.Observation(ask, seen.get(Replay.Side.OLD), seen.get(Replay.Side.NEW)))
    return waves


def _grade(replay: Replay, performance: rollouts.Performance, manifest: Manifest) -> None:
    # What the agent did before a fault, it still did.
    calls = conversation.calls_in(performance.messages)
    replay.tools_called = sorted({call.tool for call in calls})
    replay.hard_effects = {
        effect.name: effect.effect_class
        for effect in effects.effects_of(calls, manifest)
        if effect.effect_class.hard
    }
    if performance.ending == Rollout.Ending.FAULT:
        replay.outcome, replay.cause = Replay.Outcome.FAULT, performance.cause
        return
    version = replay.version
    if performance.ending == Rollout.Ending.CRASHED:
        replay.outcome, replay.cause = Replay.Outcome.FAIL, performance.cause
    else:
        golden = version.trace.conversation
        finding = level0.judge(golden, performance.messages, manifest, version.criteria, version.matchers)
        replay.outcome, replay.cause = finding.outcome, finding.cause and f"The agent {finding.cause}."
    replay.calibrates = replay.side == Replay.Side.OLD
