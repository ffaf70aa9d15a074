"""Running an agent that is a program of its own: a command, an A-Evolve class, or one that has an adapter."""

import json
import sys
from collections.abc import Sequence
from importlib.resources import files

from runtime import openai_form, sandbox
from runtime.chat import Message, ToolSpec
from skills.contents import Contents
from skills.manifest import Agent, Manifest
from skills.tool_aliases import own_name
from traces import adapters
from traces.adapters import furnishing
from traces.adapters.inside.entrypoint import ABSENT
from traces.agents import printout
from traces.agents.model_door import ModelDoor
from traces.agents.room import Room
from traces.agents.task import AgentFailed, Task
from traces.conversation import pair_calls
from workspaces.errors import PawlError
from workspaces.text import one_line

GRANT = "add the folder that holds its bin/ to PAWL_SANDBOX_READABLE"


class CannotStart(PawlError):
    """The agent's program or code is not there to run. That is a fault, and no failure of the agent's."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause, self.remedy = cause, remedy


def converse(manifest: Manifest, room: Room, task: Task, contents: Contents, models: ModelDoor) -> list[Message]:
    """The agent's account. Raises AgentFailed for its own failure, and anything else for a fault."""
    agent, turns = manifest.agent, task.turns
    if agent.adapter and not agent.command:
        return _adapted(agent, room, turns, contents, models)
    if agent.command:
        given = {"input": turns[0].text, "messages": [openai_form.write_message(turn) for turn in turns]}
        result = room.run(agent.command, room.checkout, agent.timeout, stdin=_line(given))
    else:
        result = run_entrypoint(agent, room, stdin=_line({"turns": [turn.text for turn in turns]}))
    _check(agent, result, models)
    account = printout.read(result.stdout.decode("utf-8-sig", errors="replace"), turns)
    return _with_overheard(account, models.conversation(turns), task.tools_for(contents, manifest))


def built_in(agent: Agent, tools: Sequence[ToolSpec]) -> set[str]:
    """The tools that Pawl must not offer to this agent: its own, and those that it was never seen to have."""
    if not agent.adapter or agent.command:
        return set()
    own = adapters.named(agent.adapter).tools
    unseen = {tool.name for tool in tools if tool.name in own.outward and tool == ToolSpec(tool.name)}
    namespaced = {tool.name for tool in tools if own_name(tool.name) in own.inward and not tool.name.startswith("mcp")}
    return {*own.local, *own.inward, *namespaced, *unseen}


def run_entrypoint(agent: Agent, room: Room, *options: str, stdin: bytes = b"") -> sandbox.Result:
    # Not Pawl's own Python by its path: one that an admin has granted, with the agent's libraries, comes first.
    argv = ["python3", "-c", _script("entrypoint"), agent.entrypoint or "", *options]
    result = room.run(argv, room.checkout, agent.timeout, stdin=stdin)
    if result.exit_code == ABSENT:
        raise CannotStart(
            f"The code of agent.entrypoint, {agent.entrypoint}, cannot be loaded: {last_words(result)}.",
            f"Put it in the workspace, or install it and {GRANT}. With no such key, the built-in agent replays.",
        )
    return result


def last_words(result: sandbox.Result) -> str:
    said = (result.stderr.strip() or result.stdout.strip()).decode(errors="replace").splitlines()
    return one_line(said[-1] if said else "", 300)


def _adapted(
    agent: Agent, room: Room, turns: Sequence[Message], contents: Contents, models: ModelDoor
) -> list[Message]:
    adapter = adapters.named(agent.adapter or "")
    spoken = adapter.spoken(turns)
    if not spoken or any(turn.attachments for turn in turns):
        raise PawlError(
            f"Pawl can give {adapter.title} a task in words alone, and this one has none, or has attachments. "
            "Use a task of text, or another agent."
        )
    plan = furnishing.plan(adapter, contents, room.checkout, spoken, models.model or "solver")
    argv = [sys.executable, "-I", "-c", _script("launcher")]
    result = room.run(argv, room.work, agent.timeout, env={"PAWL_PROGRAMS": str(room.programs)}, stdin=_line(plan))
    messages = models.conversation([Message("user", text) for text in spoken])
    # The program is no part of the commit, so until it has asked its model no edit can be to blame.
    if not messages and not models.rejection:
        cause = f"it went past its limit on {result.exceeded}" if result.exceeded else last_words(result)
        raise CannotStart(
            f"{adapter.title} never put the task to its model: {cause.rstrip('.') or 'it ended'}.",
            f"Install it where the worker runs (`{adapter.install}`), and {GRANT}; Node's too, if it needs Node.",
        )
    _check(agent, result, models)
    return messages


def _with_overheard(account: list[Message], overheard: Sequence[Message], tools: Sequence[ToolSpec]) -> list[Message]:
    """An agent that tells only its answer may have run tools by itself, and its model calls show which.

    Only tools that the golden or the workspace knows are taken, so that both sides of a comparison count the same.
    """
    if account[-1].role != "assistant" or any(message.tool_calls for message in account):
        return account
    known, steps = {tool.name for tool in tools}, []
    for call, result in pair_calls(overheard):
        if call.name in known and result is not None:
            steps += [Message("assistant", tool_calls=(call,)), overheard[result]]
    return [*account[:-1], *steps, account[-1]]


def _check(agent: Agent, result: sandbox.Result, models: ModelDoor) -> None:
    # However the agent took it, what it did without a model says nothing about the edit.
    if models.rejection:
        raise PawlError(models.rejection)
    if result.exceeded == "time" and models.seconds_waiting > agent.timeout / 2:
        raise PawlError(
            f"The agent's {agent.timeout:g} seconds (agent.timeout) went mostly on waiting for the model. "
            "Raise that, or the solver's concurrency."
        )
    if result.exceeded:
        raise AgentFailed(f"The agent went past its limit on {result.exceeded}.")
    if result.exit_code:
        said = [f"The agent exited with status {result.exit_code}", last_words(result)]
        raise AgentFailed(": ".join(filter(None, said)))


def _script(name: str) -> str:
    return files("traces.adapters.inside").joinpath(f"{name}.py").read_text(encoding="utf-8")


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
