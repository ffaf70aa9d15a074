"""Running the agent once, and telling its own failures from everyone else's."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from runtime import jobs, ledger, llm, lookups, roles, sandbox
from runtime.chat import ChatRequest, Message, Reply, ToolSpec, Usage
from runtime.models import ModelRole, ModelSetting
from skills import snapshots
from skills.manifest import Manifest
from skills.models import Snapshot
from traces import store
from traces.agents import builtin, command, printout, relay, users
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
    tokens: int = 0
    turns: int = 0


def perform(
    context: jobs.Context, snapshot: Snapshot, manifest: Manifest, task: Task, solver: ModelSetting | None = None
) -> Performance:
    """Run the snapshot's files under `manifest`, which is main's: no edit sets its own rules."""
    started = time.monotonic()
    contents = snapshots.load(snapshot)
    performance = Performance(snapshot, task.tools_for(contents, manifest))
    player = Player(task.cassette, manifest, task.matchers, lookups.live_reads(context) if manifest.live else None)
    complete = _solver(llm.Model(context, ModelRole.SOLVER, solver), task, performance)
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
                users.Improvising(task.recorded, _user_model(context).call) if task.play_user else task.turns,
                performance.tools,
                complete=lambda request: complete(request, context.check),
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
        tokens=performance.tokens,
        turns=performance.turns,
    )


def _solver(model: llm.Model, task: Task, performance: Performance) -> relay.Complete:
    """The agent's model, which first repeats the recorded messages before the fork, and keeps count."""
    reused = islice((message for message in task.recorded if message.role == "assistant"), task.fork)

    def complete(request: ChatRequest, check: Callable[[], None]) -> Reply:
        if message := next(reused, None):
            reply = Reply(message, Usage(input=ledger.estimate(request).input))
        else:
            reply = model.call(request, check=check)
        performance.simulated |= reply.simulated
        performance.tokens += reply.usage.total
        performance.turns += 1
        return reply

    return complete


def _user_model(context: jobs.Context) -> llm.Model:
    has_check = roles.setting_for(context.job.workspace, ModelRole.CHECK) is not None
    return llm.Model(context, ModelRole.CHECK if has_check else ModelRole.SOLVER)
