"""The folders in which scorers run programs, and in which agents work on a task's files."""

import os
import tempfile
import time
from pathlib import Path

from evolution.scorers.orders import Order, Outcome
from runtime import jobs
from runtime.chat import Message
from runtime.sandbox import SandboxError
from skills.files import Files, write_folder
from traces.agents import command, room
from traces.agents.model_door import ModelDoor
from traces.agents.solver import Solver
from traces.agents.task import Task
from traces.folders import blobs, snapshots
from traces.folders.changes import Work
from traces.folders.scanning import scan
from traces.folders.staging import BARE, Scene
from workspaces import limits
from workspaces.errors import PawlError
from workspaces.models import Workspace

RESULT_BYTES = 20 * limits.MIB
_CLOCK_SLACK = 2  # Seconds. Some file systems keep time no finer.


def run(context: jobs.Context, order: Order) -> Outcome:
    turns = [Message("user", order.solves or "")]
    solver = Solver(context, Task(turns))
    models = ModelDoor(solver)
    context.extend(order.seconds)
    try:
        with room.opened(order.files, [] if order.solves is None else [models], context.check) as opened:
            path, started = opened.checkout / order.result, time.time()
            path.parent.mkdir(parents=True, exist_ok=True)
            env = {**order.env, "PAWL_RESULTS": str(path)}
            ended = opened.run(order.argv, opened.checkout, order.seconds, env=env, stdin=order.stdin)
            result = _fresh(path, started - _CLOCK_SLACK)
    except (SandboxError, OSError) as error:
        raise PawlError(f"The scorer's program could not be run. {error}") from error
    if models.rejection:
        raise PawlError(models.rejection)
    if ended.exceeded == "time" and models.seconds_waiting > order.seconds / 2:
        raise PawlError(
            f"The scorer's {order.seconds:g} seconds went mostly on waiting for the model. "
            "Raise its timeout, or the solver's concurrency."
        )
    said, heard = command.last_words(ended), models.conversation(turns)
    return Outcome(result, ended.exit_code, ended.exceeded, ended.stdout, said, heard, solver.simulated)


def scene_of(workspace: Workspace, files: Files) -> Scene:
    if not files:
        return BARE
    with tempfile.TemporaryDirectory(prefix="pawl-task-") as folder:
        write_folder(files, folder)
        return Scene(snapshots.store(workspace, scan(Path(folder))))


def written(workspace: Workspace, work: Work | None) -> dict[str, bytes]:
    made = {change.path: change.new for change in (work.files if work else ()) if change.new}
    kept = {path: entry for path, entry in made.items() if entry.kind == "file" and entry.size <= RESULT_BYTES}
    return {path: blobs.get(workspace, entry.value) for path, entry in kept.items()}


def _fresh(path: Path, since: float) -> bytes | None:
    """The program may have left a link or a pipe there, or on the way there."""
    if os.path.realpath(path) != str(path) or not path.is_file():
        return None
    status = path.stat()
    is_sound = status.st_size <= RESULT_BYTES and status.st_mtime >= since
    return path.read_bytes() if is_sound else None
