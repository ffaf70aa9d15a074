"""Running the agent once, and telling its own failures from everyone else's."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from django.db import transaction

from runtime import jobs, llm, prepared, sandbox
from runtime.chat import Message, ToolSpec
from runtime.models import ModelSetting
from skills import snapshots
from skills.manifest import Manifest
from skills.models import Snapshot
from traces import privacy, store
from traces.agents.playing import Play
from traces.agents.room import Room
from traces.agents.solver import Solver
from traces.agents.task import AgentFailed, Task
from traces.folders import footprints, staging
from traces.folders.changes import Work
from traces.folders.staging import BARE, Scene
from traces.formats.recordings import Recording
from traces.masking import Masker
from traces.models import Rollout, Trace
from workspaces.errors import PawlError

SECONDS = 3600
"""The deadline of a job that performs one rollout. A command agent's own time-out is added to it."""


@dataclass
class Performance:
    snapshot: Snapshot
    tools: list[ToolSpec]
    masker: Masker
    messages: list[Message] = field(default_factory=list)
    ending: Rollout.Ending = Rollout.Ending.FINISHED
    cause: str = ""
    rejected: bool = False
    """The fault was that the provider would not take the agent's request, as when its prompt is too long."""
    simulated: bool = False
    seconds: float = 0.0
    tokens: int = 0
    turns: int = 0
    scene: Scene = BARE
    work: Work | None = None
    """What it did in its folder, if it had one that could be read."""
    notes: list[str] = field(default_factory=list)


def perform(
    context: jobs.Context,
    snapshot: Snapshot,
    manifest: Manifest,
    task: Task,
    solver: ModelSetting | None = None,
    scene: Scene = BARE,
) -> Performance:
    """Run the snapshot's files under `manifest`, which is main's: no edit sets its own rules."""
    started = time.monotonic()
    task = replace(task, has_files=scene != BARE)
    model = Solver(context, task, solver)
    play = Play(context, snapshots.load(snapshot), manifest, task, model)
    performance = Performance(snapshot, play.tools, play.masker, scene=scene)
    try:
        with play.room() as room:
            if room:
                _run_in(context, room, play, performance)
            else:
                play.run(None)
    except AgentFailed as error:
        performance.ending, performance.cause = Rollout.Ending.CRASHED, str(error)
    except (PawlError, sandbox.SandboxError, OSError) as error:
        performance.ending, performance.cause = Rollout.Ending.FAULT, str(error)
        performance.rejected = isinstance(error, llm.RequestRejected)
    if performance.cause:
        performance.cause = privacy.masker_of(context.job.workspace).text(performance.cause)
    performance.notes = play.notes
    performance.messages, performance.seconds = play.messages, time.monotonic() - started
    performance.simulated, performance.tokens, performance.turns = model.simulated, model.tokens, model.turns
    return performance


def _run_in(context: jobs.Context, room: Room, play: Play, performance: Performance) -> None:
    with staging.staged(context.job.workspace, room, performance.scene, context.extend) as stage:
        try:
            play.run(room)
        except AgentFailed:
            with suppress(AgentFailed):  # What it did before it crashed, it still did.
                performance.work = stage.survey()
            raise
        performance.work = stage.survey().model_copy(update={"check": stage.check()})


@contextmanager
def saving(context: jobs.Context, performance: Performance, source: Trace.Source) -> Iterator[Rollout]:
    """The job's transaction, with the rollout stored in it.

    Siblings queue for their parent's lock, so these rows are written before it is taken. A lost lease undoes them.
    """
    with transaction.atomic():
        rollout = _save(context, performance, source)
        with context.transaction():
            yield rollout


def _save(context: jobs.Context, performance: Performance, source: Trace.Source) -> Rollout:
    # A replay's tools are its golden's, and are not worth storing again with each of hundreds.
    tools = () if source == Trace.Source.REPLAYED else tuple(performance.tools)
    recording = Recording(tuple(performance.messages), tools)
    trace = store.draft(context.job.workspace, recording, source, simulated=performance.simulated)
    trace.save()
    if performance.work is not None:
        footprints.save(trace, performance.scene, performance.work)
    rollout = Rollout(
        job=context.job,
        snapshot=performance.snapshot,
        trace=trace,
        ending=performance.ending,
        cause=performance.cause,
        seconds=performance.seconds,
        tokens=performance.tokens,
        turns=performance.turns,
    )
    prepared.insert(rollout)
    return rollout
