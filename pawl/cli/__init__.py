"""The `pawl` command. Apart from `serve` and `worker` it is a REST client, and imports no Django."""

import atexit
import gc
import io
import sys
import traceback

import typer

from pawl.cli import (
    access,
    backups,
    connect,
    coverage,
    doctor,
    drift,
    edits,
    evolution,
    goldens,
    jobs,
    metrics,
    notifications,
    privacy,
    remote,
    review,
    runs,
    serving,
    settings,
    shell,
    tasks,
    tools,
    traces,
    transfer,
    watch,
    workspaces,
)
from pawl.cli.output import ERROR, note
from workspaces.errors import PawlError

app = typer.Typer(
    help="Replay blessed work against every edit to an agent's skills.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    serving,
    workspaces,
    connect,
    doctor,
    traces,
    goldens,
    tools,
    shell,
    coverage,
    drift,
    edits,
    review,
    watch,
    remote,
    metrics,
    tasks,
    evolution,
    runs,
    settings,
    privacy,
    notifications,
    access,
    jobs,
    transfer,
    backups,
):
    app.add_typer(module.commands)


def main() -> None:
    # Searching the loaded modules for garbage, as they load and again at exit, is a third of a server's start and stop.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal with no curly quotes still gets its verdict.
    try:
        app(prog_name="pawl")
    except (PawlError, OSError) as error:
        note(f"pawl: {error}")
        sys.exit(ERROR)
    except Exception:
        traceback.print_exc()
        sys.exit(ERROR)  # Python's own status, 1, would read as BLOCK.
