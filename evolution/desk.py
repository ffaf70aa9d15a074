"""What a strategy works with on a worker: the proposer's model, and a sandbox."""

from contextlib import ExitStack
from dataclasses import replace

from evolution import switchboard
from evolution.strategies.contract import Program, Unusable
from runtime import jobs, llm, roles, sandbox
from runtime.chat import ChatRequest, Reply
from runtime.models import ModelRole
from runtime.providers import ProviderError, UnreadableReply
from skills.files import Files
from skills.folders import read_folder
from traces.agents import room
from traces.agents.command import GRANT, CannotStart, last_words
from traces.agents.model_door import ModelDoor
from traces.agents.solver import Solver
from traces.agents.task import Task
from workspaces.errors import Invalid, NotFound, TooLarge

_NOT_FOUND = (126, 127)


class StoredDesk:
    def __init__(self, context: jobs.Context) -> None:
        self._context = context
        self._model = llm.Model(context, ModelRole.PROPOSER)

    def ask(self, request: ChatRequest) -> Reply:
        try:
            try:
                # A model that misses the schema would miss it again, and each try is paid for.
                return self._model.call(request, attempts=1)
            except llm.ModelUnavailable as error:
                cause = error.__cause__
                if not isinstance(cause, ProviderError) or cause.kind == "fatal" or isinstance(cause, UnreadableReply):
                    raise
            return self._model.call(request)
        except llm.RequestRejected as error:
            raise Unusable(str(error)) from error
        except llm.ModelUnavailable as error:
            if isinstance(error.__cause__, UnreadableReply):
                raise Unusable(str(error.__cause__)) from error
            raise

    def run(self, program: Program, files: Files, brief: bytes) -> tuple[Files, str]:
        setting = roles.setting_for(self._context.job.workspace, ModelRole.PROPOSER)
        # The ledger takes a call's role from its setting.
        doors = [ModelDoor(Solver(self._context, Task(turns=()), setting))] if setting else []
        self._context.extend(program.seconds)
        with room.opened(files, doors, self._context.check) as scratch, ExitStack() as stack:
            path = scratch.work / "brief.json"
            path.write_bytes(brief)
            env = {"PAWL_BRIEF": str(path), "PAWL_PROPOSER_MODEL": setting.model if setting else ""}
            if program.hosts:
                scratch = replace(
                    scratch, socket=stack.enter_context(switchboard.serving(scratch.socket, program.hosts))
                )
                env |= switchboard.DIRECT
            result = scratch.run(program.argv, scratch.checkout, program.seconds, env=env, stdin=brief)
            _check_ending(program, result)
            # The reader follows a link in place of the folder itself, which could lead to the worker's own files.
            if scratch.checkout.is_symlink():
                raise Unusable("The program replaced its checkout with a link.")
            try:
                return read_folder(scratch.checkout).files, last_words(replace(result, stderr=b""))
            except (Invalid, NotFound, TooLarge) as error:
                raise Unusable(f"The program left a checkout that cannot be read. {error}") from None


def _check_ending(program: Program, result: sandbox.Result) -> None:
    if result.exit_code in _NOT_FOUND:
        raise CannotStart(
            f"The strategy's command, {program.argv[0]}, cannot be started: {last_words(result).rstrip('.')}.",
            f"Put it in the workspace, or install it where the worker runs and {GRANT}.",
        )
    if result.exceeded:
        raise Unusable(f"The program went past its limit on {result.exceeded}.")
    if result.exit_code:
        said = [f"The program exited with status {result.exit_code}", last_words(result)]
        raise Unusable(": ".join(filter(None, said)))
