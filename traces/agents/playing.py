"""Wiring an agent of either kind to its model, its tools and its room."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from runtime import jobs, llm, lookups, roles
from runtime.chat import Message, ToolSpec
from runtime.models import ModelRole
from skills.contents import Contents
from skills.manifest import Manifest
from traces import privacy
from traces.agents import builtin, command, printout, room, users
from traces.agents.model_door import ModelDoor
from traces.agents.room import Room
from traces.agents.solver import Solver
from traces.agents.task import Task
from traces.agents.tool_door import ToolDoor, install_program
from traces.cassette import Player
from traces.conversation import Call
from traces.shell import grants, launchers, placing, requirements, workbench
from traces.shell.door import ShellDoor
from traces.shell.stages import Stages
from traces.tools.real import RealTools

_NAMESAKE = (
    "{} is named like a shimmed program that never reached its shim. If the agent runs this file, Pawl cannot see what "
    "it does outside the working folder. Put it on the worker's PATH, and have the agent run it by its name alone."
)


class Play:
    """One agent on one task. `messages` holds what it has done so far, also after a failure."""

    def __init__(self, context: jobs.Context, contents: Contents, manifest: Manifest, task: Task, solver: Solver):
        self.messages: list[Message] = []
        self.tools: list[ToolSpec] = task.tools_for(contents, manifest)
        self._context, self._contents, self._manifest, self._task = context, contents, manifest, task
        self._solver, self._models = solver, ModelDoor(solver)
        workspace = context.job.workspace
        live = lookups.live_reads(context) if manifest.live else None
        self._real = RealTools(context, manifest, recording=task.recording)
        self.masker = privacy.replay_masker(workspace, task.recorded)
        self._player = Player(task.cassette, manifest, task.matchers, live, self._real.call, self.masker)
        self._stages = Stages(grants.allowances(workspace)) if task.recording and manifest.shims else None
        self._shims = ShellDoor(self._player, manifest, self._stages)

    @property
    def notes(self) -> list[str]:
        """What whoever reviews a recording should know about how it was made."""
        if not self._stages:
            return []
        unseen = set(launchers.programs_in(self._manifest.shims)) - {
            c.tool.partition(" ")[0] for c in self._player.served
        }
        namesakes = (path for path in self._contents.files if path.rpartition("/")[2] in unseen)
        return [*self._stages.notes, *map(_NAMESAKE.format, namesakes)]

    @contextmanager
    def room(self) -> Iterator[Room | None]:
        """None for the built-in agent with no shell, which needs no sandbox."""
        agent, manifest = self._manifest.agent, self._manifest
        requirements.check(self._task, manifest)
        self.tools[:] = self._real.offered(self.tools)
        if agent.is_builtin and not agent.shell:
            yield None
            return
        self._context.extend(agent.timeout)
        tools = ToolDoor(self._player, self.tools, {*manifest.local, *command.built_in(agent, self.tools)})
        # What the built-in agent runs may use the tools and the model too, as a skill's scripts sometimes do.
        with room.opened(self._contents.files, [self._models, tools, self._shims], self._context.check) as opened:
            install_program(opened.programs)
            self._shims.install(opened)
            if manifest.shims:
                opened.variables.update(grants.stand_ins(self._context.job.workspace))
            yield opened

    def run(self, room: Room | None) -> None:
        if room is None:
            self._run_builtin(self._player.call)
            return
        with self._shims.open(room):
            if self._manifest.agent.is_builtin:
                self._run_with_shell(room)
            else:
                self._run_program(room)

    def _run_program(self, room: Room) -> None:
        self.messages = list(self._task.turns)
        try:
            self.messages = command.converse(self._manifest, room, self._task, self._contents, self._models)
        finally:
            self.messages = printout.with_served(self.messages, self._player.served)

    def _run_with_shell(self, room: Room) -> None:
        bench = workbench.Workbench(room, self._manifest.agent.timeout)
        served = self._player.served
        # Another agent's terminal and file tools, which a golden may name, give way to these.
        self.tools[:] = [*workbench.TOOLS.values(), *(t for t in self.tools if t.name not in self._manifest.local)]
        inner: list[list[Call]] = []

        def call_tool(name: str, arguments: Any) -> Call:
            before = len(served)
            try:
                return bench.call(name, arguments) if name in workbench.TOOLS else self._player.call(name, arguments)
            finally:
                inner.append(served[before:] if name in workbench.TOOLS else [])

        try:
            self._run_builtin(call_tool, bench.guide(self._contents))
        finally:
            self.messages = placing.with_inner_calls(self.messages, inner)

    def _run_builtin(self, call_tool: Callable[[str, Any], Call], guide: str = "") -> None:
        task = self._task
        recorded = placing.without_commands(task.recorded)
        for message in builtin.converse(
            self._contents,
            users.Improvising(recorded, self._user_model().call) if task.play_user else task.turns,
            self.tools,
            complete=self._solver.complete,
            call_tool=call_tool,
            max_turns=self._manifest.agent.max_turns,
            guide=guide,
        ):
            self.messages.append(message)

    def _user_model(self) -> llm.Model:
        has_check = roles.setting_for(self._context.job.workspace, ModelRole.CHECK) is not None
        return llm.Model(self._context, ModelRole.CHECK if has_check else ModelRole.SOLVER)
