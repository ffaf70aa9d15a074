"""Running any command as the agent: in the sandbox, in a fresh checkout, with only the relay to talk to."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from runtime import openai_form, sandbox
from runtime.chat import Message
from runtime.sandboxing import find_sandbox
from skills.files import Files, write_folder
from skills.manifest import Agent
from traces.agents import relay
from traces.agents.task import AgentFailed
from workspaces.errors import PawlError
from workspaces.text import one_line


def run(
    agent: Agent, files: Files, turns: Sequence[Message], services: relay.Services, check: Callable[[], None]
) -> str:
    """What the agent printed. Raises AgentFailed for its own failure, and anything else for a fault."""

    def check_for_faults() -> None:
        check()
        if services.fault:
            raise PawlError(services.fault)

    box = find_sandbox()
    task = {"input": turns[0].text, "messages": [openai_form.write_message(turn) for turn in turns]}
    with (
        tempfile.TemporaryDirectory(prefix="pawl-rollout-", ignore_cleanup_errors=True) as folder,
        relay.serving(services) as door,
    ):
        root = Path(folder).resolve()
        write_folder(files, root / "checkout")
        (root / "work").mkdir()
        command = sandbox.Command(
            argv=agent.command or (),
            root=root,
            cwd=root / "checkout",
            env={
                "PAWL_WORKDIR": str(root / "work"),
                "OPENAI_API_KEY": services.token,
                "ANTHROPIC_API_KEY": services.token,
            },
            stdin=json.dumps(task).encode() + b"\n",
            relay=door,
            limits=sandbox.Limits(seconds=agent.timeout),
        )
        result = box.run(command, check_for_faults)
    # However the agent took it, what it did without a model says nothing about the edit.
    if fault := services.fault or services.rejection:
        raise PawlError(fault)
    if result.exceeded == "time" and services.seconds_waiting > agent.timeout / 2:
        raise PawlError(f"The agent's {agent.timeout:g} seconds (agent.timeout) went mostly on waiting for the model.")
    if result.exceeded:
        raise AgentFailed(f"The agent went past its limit on {result.exceeded}.")
    if result.exit_code:
        last_words = result.stderr.decode(errors="replace").strip().splitlines()[-1:]
        raise AgentFailed(one_line(": ".join([f"The agent exited with status {result.exit_code}", *last_words]), 400))
    return result.stdout.decode("utf-8-sig", errors="replace")
