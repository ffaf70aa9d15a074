"""Commands that are Pawl, as opposed to talking to it."""

import os
from enum import StrEnum
from typing import Annotated

import typer

commands = typer.Typer()


class Queue(StrEnum):
    control = "control"
    rollouts = "rollouts"


@commands.command()
def serve(
    demo: Annotated[bool, typer.Option("--demo", help="Seed the demo, and serve its simulated model.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    workers: Annotated[bool, typer.Option(help="Run workers beside the site.")] = True,
) -> None:
    """Migrate the database, then run the site and its workers."""
    if demo:
        os.environ["PAWL_DEMO"] = "1"
    os.environ["PAWL_ALLOWED_HOSTS"] = f"{host},{os.environ.get('PAWL_ALLOWED_HOSTS', '')}"
    _set_up_django()
    from pawl import server

    server.serve(host, port, with_workers=workers)


@commands.command()
def worker(
    queue: Annotated[list[Queue] | None, typer.Option(help="By default, both. Control needs PAWL_HOME.")] = None,
    slots: Annotated[int | None, typer.Option(min=1, help="How many jobs to run at once.")] = None,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
) -> None:
    """Run a worker by itself."""
    _set_up_django()
    from pawl import workers

    workers.work([name.value for name in queue or Queue], slots, supervised=supervised)


def _set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "pawl.settings"
    django.setup()
