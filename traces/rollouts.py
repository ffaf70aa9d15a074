"""Running the agent once, and telling its own failures from everyone else's."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from runtime import jobs, llm, sandbox
from runtime.chat import ChatRequest, Message, Reply, ToolSpec
from runtime.models import ModelRole
from skills import snapshots
from skills.manifest import Manifest
from skills.models import Snapshot
from traces import store
from traces.agents import builtin, command, printout, relay
from traces.agents.task import AgentFailed, Task
from traces.cassette import Player
from traces.models import Rollout, Trace
from traces.trace_files import Recording
from workspaces.errors import PawlError

SECONDS = 3600
"""The deadline of a job that performs one rollout. A command agent's own time-out is added to it."""


@dataclass
class Performance:
    snapshot: Snapshot
    tools: list[ToolSpec]
    messages: list[Message] = field(default_factory=list)
    ending: Rollout.Ending = Rollout.Ending.FINISHED
    cause: str = ""
    simulated: bool = False
    seconds: float = 0.0


def perform(context: jobs.Context, snapshot: Snapshot, manifest: Manifest, task: Task) -> Performance:
    """Run the snapshot's files under `manifest`, which is main's: no edit sets its own rules."""
    started = time.monotonic()
    contents = snapshots.load(snapshot)
    performance = Performance(snapshot, task.tools_for(contents, manifest))
    player = Player(task.cassette, manifest, task.matchers)
    model = llm.Model(context, ModelRole.SOLVER)

    def complete(request: ChatRequest, check: Callable[[], None] | None = None) -> Reply:
        reply = model.call(request, check=check)
        performance.simulated |= reply.simulated
        return reply

    try:
        if manifest.agent.command:
            context.extend(manifest.agent.timeout)
            performance.messages = list(task.turns)
            services = relay.Services(complete, player, performance.tools)
            printed = command.run(manifest.agent, contents.files, task.turns, services, context.check)
            performance.messages = printout.read(printed, task.turns)
        else:
            for message in builtin.converse(
                contents,
                task.turns,
                performance.tools,
                complete=complete,
                call_tool=player.call,
                max_turns=manifest.agent.max_turns,
            ):
                performance.messages.append(message)
    except AgentFailed as error:
        performance.ending, performance.cause = Rollout.Ending.CRASHED, str(error)
    except (PawlError, sandbox.SandboxError, OSError) as error:
        performance.ending, performance.cause = Rollout.Ending.FAULT, str(error)
    if manifest.agent.command:
        performance.messages = printout.with_served(performance.messages, player.served)
    performance.seconds = time.monotonic() - started
    return performance


def save(context: jobs.Context, performance: Performance, source: Trace.Source) -> Rollout:
    """Call this inside the job's transaction."""
    # A replay's tools are its golden's, and are not worth storing again with each of hundreds.
    tools = () if source == Trace.Source.REPLAYED else tuple(performance.tools)
    recording = Recording(tuple(performance.messages), tools)
    trace = store.draft(context.job.workspace, recording, source, simulated=performance.simulated)
    trace.save()
    return Rollout.objects.create(
        job=context.job,
        snapshot=performance.snapshot,
        trace=trace,
        ending=performance.ending,
        cause=performance.cause,
        seconds=performance.seconds,
    )
