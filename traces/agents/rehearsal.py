"""Trying whether a workspace's agent can start in the sandbox, without paying for a model call."""

from collections.abc import Callable, Iterator

from runtime import jobs, llm, sandbox
from runtime.chat import ChatRequest, Message, Reply
from runtime.checks import Check, Status
from skills.contents import Contents
from traces import adapters
from traces.agents import command
from traces.agents.playing import Play
from traces.agents.room import Room
from traces.agents.solver import Solver
from traces.agents.task import AgentFailed, Task
from workspaces.errors import PawlError
from workspaces.text import one_line


class _Prompter(Solver):
    """Stands in for the model."""

    def speaks(self, provider: str) -> bool:
        return False

    def complete(self, request: ChatRequest, check: Callable[[], None] | None = None) -> Reply:
        return Reply(Message("assistant", "OK."))


def check(context: jobs.Context, contents: Contents) -> Iterator[Check]:
    manifest, task = contents.manifest, Task(llm.HELLO.messages)
    if manifest.agent.is_builtin:
        yield Check("agent", Status.OK, "The built-in agent replays.")
        return
    play = Play(context, contents, manifest, task, _Prompter(context, task))
    try:
        with play.room() as room:
            assert room is not None
            yield from _rehearse(play, room, contents)
    except (PawlError, AgentFailed, sandbox.SandboxError) as error:
        cause, remedy = getattr(error, "cause", str(error)), getattr(error, "remedy", "Mend `agent` in manifest.yaml.")
        yield Check("agent", Status.FAIL, cause, remedy)


def _rehearse(play: Play, room: Room, contents: Contents) -> Iterator[Check]:
    agent = contents.manifest.agent
    if agent.command:
        if room.run(["sh", "-c", 'command -v -- "$0"', agent.command[0]], room.checkout, agent.timeout).exit_code:
            raise command.CannotStart(f"The sandbox has no {agent.command[0]}.", f"Install it, and {command.GRANT}.")
        yield Check("agent", Status.OK, f"The sandbox has {agent.command[0]}. `pawl record` runs the whole command.")
    elif agent.adapter:
        adapter = adapters.named(agent.adapter)
        play.run(room)
        said = room.run([adapter.program, "--version"], room.work, agent.timeout).stdout.decode(errors="replace")
        version = one_line(said.strip().partition("\n")[0], 80)
        yield Check("agent", Status.OK, f"{adapter.title} ran a task in the sandbox. It says it is: {version}")
    elif (result := command.run_entrypoint(agent, room, "--only-load")).exit_code:
        raise AgentFailed(f"{agent.entrypoint} cannot be loaded: {command.last_words(result)}")
    else:
        yield Check("agent", Status.OK, f"{agent.entrypoint} loads in the sandbox.")
