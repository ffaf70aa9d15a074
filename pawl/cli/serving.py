"""Commands that are Pawl, as opposed to talking to it."""

import os
import uuid
from enum import StrEnum
from typing import Annotated

import typer

from pawl import home

commands = typer.Typer()


class Queue(StrEnum):
    control = "control"
    rollouts = "rollouts"
    evolution = "evolution"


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
    set_up_django()
    from pawl import server

    server.serve(host, port, with_workers=workers)


@commands.command()
def worker(
    queue: Annotated[list[Queue] | None, typer.Option(help="By default, all. Control needs PAWL_HOME.")] = None,
    slots: Annotated[int | None, typer.Option(min=1, help="How many jobs of a queue to run at once.")] = None,
    evolution_slots: Annotated[
        int | None, typer.Option(min=0, help="A worker for rollouts runs this many jobs of evolution beside them.")
    ] = None,
    schedule: Annotated[bool, typer.Option(help="With the control queue, do the scheduler's work too.")] = True,
    supervised: Annotated[bool, typer.Option("--supervised", hidden=True)] = False,
) -> None:
    """Run a worker by itself."""
    set_up_django()
    from pawl import workers

    shares = workers.slots_for([name.value for name in queue or Queue], slots, evolution_slots)
    workers.work(shares, schedules=schedule, supervised=supervised)


@commands.command()
def scheduler() -> None:
    """Recover the jobs of dead workers and start what is due. Needs the server's PAWL_HOME."""
    set_up_django()
    from pawl import workers

    workers.schedule()


@commands.command(hidden=True)
def perform(job: int, lease: uuid.UUID) -> None:
    """Perform one job, which a worker has handed to its wrapper."""
    set_up_django()
    from pawl import workers

    workers.perform(job, lease)


@commands.command()
def secrets() -> None:
    """Generate the secret key and passwords for PostgreSQL and Redis in PAWL_SECRETS, unless they are there."""
    home.secret_key()
    for name in ("database_password", "redis_password"):
        home.generated(name, mode=0o640)  # Those servers read them as members of the group.
    typer.echo(f"The secrets are in {home.secrets_folder()}.")


def set_up_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "pawl.settings"
    django.setup()
