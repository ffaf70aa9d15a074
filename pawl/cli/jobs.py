"""Commands for jobs and workers."""

from typing import Annotated

import typer

from pawl.cli.client import Client
from pawl.cli.output import Json, Row, note, show_rows
from workspaces.errors import Invalid
from workspaces.text import plural

commands = typer.Typer()


@commands.command()
def jobs(
    name: Annotated[str | None, typer.Argument(help="The workspace. An instance admin can leave it out.")] = None,
    state: Annotated[str | None, typer.Option(help="queued, running, failed, cancelled or done.")] = None,
    cancel: Annotated[int | None, typer.Option(help="Cancel this job.")] = None,
    retry: Annotated[int | None, typer.Option(help="Start this failed or cancelled job again.")] = None,
    as_json: Json = False,
) -> None:
    """List jobs, newest first."""
    asked = [f"jobs/{id}/{verb}/" for verb, id in (("cancel", cancel), ("retry", retry)) if id is not None]
    if asked and name is None:
        raise Invalid("Name the job's workspace, as in: pawl jobs NAME --retry 12")
    client = Client() if name is None else Client.of(name)

    def line(row: Row) -> str:
        place = f"{row['workspace']:<20} " if name is None else ""
        return f"{row['id']:>6}  {place}{row['kind']:<14} {row['state']:<10} {row['error']}".rstrip()

    show_rows(map(client.post, asked) if asked else client.rows("jobs/", state=state), as_json, line, "None.")


@commands.command()
def queues(as_json: Json = False) -> None:
    """Show each queue's workers and how much waits for them."""
    rows = Client().get("queues/")
    show_rows(rows, as_json, _queue, "None.")
    if idle := [row["name"] for row in rows if not row["workers"]]:
        note(f"Warning: no worker is alive for {', '.join(idle)}. Start one with `pawl worker`.")


@commands.command()
def workers(as_json: Json = False) -> None:
    """List the workers that are alive. For instance admins."""
    show_rows(Client().get("workers/"), as_json, _worker, "No worker is alive. Start one with `pawl worker`.")


def _queue(row: Row) -> str:
    staff = f"{plural(row['workers'], 'worker')} with {plural(row['slots'], 'slot')}"
    return f"{row['name']:<10} {row['queued']:>6} queued {row['running']:>5} running   {staff}"


def _worker(row: Row) -> str:
    load = (f"{queue} {row['busy'].get(queue, 0)} of {slots} busy" for queue, slots in row["slots"].items())
    return f"{row['name']:<36} {', '.join(load) or 'scheduler'}"
