"""A task on the agent's own machine: its folder before and after, and the commands that shims saw in between."""

import hashlib
import os
import select
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pawl import home
from pawl.cli import folders
from pawl.cli.client import Client, segment
from pawl.cli.output import note
from traces.shell import launchers
from traces.shell.spool import VARIABLE, Spool
from workspaces import limits
from workspaces.errors import Invalid, PawlError
from workspaces.text import parse_json, storable

HOOK_SECONDS = 20
_INPUT_SECONDS = 1.0
_TRACE_SECONDS = 5.0
"""The capture proxy stores a call after it has answered it."""
_PROMPT_SENT = 20_000


@dataclass(frozen=True)
class Hook:
    folder: Path
    key: str
    prompt: str = ""
    has_session: bool = True


def as_hook(
    step: Callable[[Hook], object], folder: Path | None, session: str | None, prompt: str | None = None
) -> None:
    """Whatever goes wrong is only told: the agent's work matters more than its record."""
    if os.environ.get(VARIABLE):  # `pawl run` is seeing to this task.
        return

    def work() -> None:
        try:
            step(_hook(folder, session, prompt))
        except Exception as error:
            note(f"pawl: this task is not recorded in full. {error}")

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(HOOK_SECONDS)
    if worker.is_alive():
        note(f"pawl: this task is not recorded in full. It took over {HOOK_SECONDS} seconds to send.")
        os._exit(0)


def start(name: str, hook: Hook) -> None:
    client, spool = Client.of(name), _spool(name, hook.key)
    if not (spool.is_started and hook.has_session):
        spool.discard()
        if hook.folder in (Path.home().resolve(), *Path.home().resolve().parents):
            raise Invalid(f"{hook.folder} holds too much that is private to be copied. Work in a project's folder.")
        key = hook.key if hook.has_session else uuid.uuid4().hex
        client.post("local-tasks/", key=key, prompt=hook.prompt, folder=folders.upload(client, hook.folder))
        spool.start(hook.folder, key)
        write_shims(name)
    spool.open()


def end(name: str, hook: Hook, patience: float = 0) -> int | None:
    """The trace that it went to, if that is there yet."""
    client, spool = Client.of(name), _spool(name, hook.key)
    if not spool.is_started:
        raise Invalid("Its start was not recorded. Start the task again.")
    spool.close()
    body = {"folder": folders.upload(client, spool.folder), "commands": spool.rows()}
    path, deadline = f"local-tasks/{spool.key}/end/", time.monotonic() + patience
    while (trace := client.post(path, **body)["trace"]) is None and time.monotonic() < deadline:
        time.sleep(0.5)
    return None if trace is None else int(trace)


def write_shims(name: str) -> Path:
    shims = Client.of(name).get("local-tasks/")["shims"]
    folder = _place(name) / "bin"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in {path.name for path in folder.iterdir()} - set(launchers.programs_in(shims)):
        (folder / stale).unlink()
    launchers.write(folder, shims, ["-I", "-m", "traces.shell.reporter"])
    return folder


def run(name: str, command: list[str], folder: Path) -> int:
    if not folder.is_dir():
        raise Invalid(f"There is no folder {folder}.")
    hook = Hook(folder.resolve(), uuid.uuid4().hex)
    try:
        start(name, hook)
        with _capture_token(name) as token:
            status = _wait_for(command, hook.folder, _environment(name, hook, token))
        try:
            trace = end(name, hook, _TRACE_SECONDS)
            note(f"Captured as trace {trace}." if trace else "No conversation reached Pawl's capture proxy.")
        except PawlError as error:
            note(f"pawl: this task is not recorded in full. {error}")
    finally:
        _spool(name, hook.key).discard()
    return status


def _environment(name: str, hook: Hook, token: str) -> dict[str, str]:
    base = f"{Client().url}/capture/{segment(name)}/task/{hook.key}"
    return {
        **os.environ,
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"], base),
        **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], token),
        "OPENAI_BASE_URL": f"{base}/v1",
        "PATH": os.pathsep.join([str(_place(name) / "bin"), *os.get_exec_path()]),
        "PAWL_WORKDIR": str(hook.folder),
        VARIABLE: hook.key,
    }


@contextmanager
def _capture_token(name: str) -> Iterator[str]:
    """The agent gets a token that can only add traces, for as long as it runs."""
    client = Client()
    try:
        made = client.post("tokens/", label="pawl run", days=7, purpose="capture", workspace=name)
    except PawlError:
        if not (narrow := os.environ.get("PAWL_TOKEN", "").strip()):
            raise
        yield narrow
        return
    try:
        yield made["token"]
    finally:
        with suppress(PawlError):
            client.send("DELETE", f"tokens/{made['id']}/")


def _wait_for(command: list[str], folder: Path, environment: dict[str, str]) -> int:
    try:
        process = subprocess.Popen(command, cwd=folder, env=environment)
    except OSError as error:
        raise Invalid(f"{command[0]} cannot be started: {error.strerror}.") from None
    # The terminal sends Ctrl-C to the agent too, and it is for the agent to decide what that means.
    interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    terminate = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    status = process.wait()
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, terminate)
    return 128 - status if status < 0 else status


def _hook(folder: Path | None, session: str | None, prompt: str | None) -> Hook:
    told = _read_input()
    told |= told["extra"] if isinstance(told.get("extra"), dict) else {}
    place = Path(folder or str(told.get("cwd") or ".")).resolve()
    session = session or str(told.get("session_id") or "")
    key = hashlib.sha256((session or str(place)).encode(errors="replace")).hexdigest()[:32]
    prompt = prompt or str(told.get("prompt") or told.get("user_message") or "")
    return Hook(place, key, storable(prompt[:_PROMPT_SENT]), bool(session))


def _read_input() -> dict[str, Any]:
    """Nothing, if it is a terminal, or a pipe that stays silent."""
    data = bytearray()
    with suppress(OSError, ValueError, AttributeError):
        source = sys.stdin.fileno()
        while not os.isatty(source) and select.select([source], [], [], _INPUT_SECONDS)[0]:
            if len(data) > limits.JSON_BODY_BYTES or not (piece := os.read(source, limits.MIB)):
                break
            data += piece
    with suppress(Invalid):
        if isinstance(value := parse_json(bytes(data)), dict):
            return value
    return {}


def _place(name: str) -> Path:
    return home.prepare() / "machine" / segment(name.lower())


def _spool(name: str, key: str) -> Spool:
    return Spool(_place(name) / "tasks" / key)
