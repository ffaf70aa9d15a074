"""Running the gate's waves as child jobs, and reading back what they found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from django.db import transaction
from django.db.models import QuerySet

from judging import gate, policy
from judging.models import Replay, Verdict
from runtime import jobs
from runtime.models import Job
from skills import acting
from skills.models import Snapshot
from traces.models import Golden

KIND = "replay"
FAULTS_TOLERATED = 2
FAULT_SHARE = 0.05
"""A fault has already been retried. Past both of these, or past the first on one golden, it is an outage,
and the rest of the wave is not worth running."""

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
