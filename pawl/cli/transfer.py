"""Commands that move a workspace whole, and that set how long it keeps its traces."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from pawl.cli.client import Client
from pawl.cli.output import Json, Name, note, show
from pawl.cli.progress import Bar
from workspaces import limits
from workspaces.errors import Invalid
from workspaces.text import plural

commands = typer.Typer()
workspace = typer.Typer(help="Export or import a whole workspace.", no_args_is_help=True)
commands.add_typer(workspace, name="workspace")

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace FILE, once the new one is complete.")]


@workspace.command()
def export(name: Name, file: Path, overwrite: Overwrite = False, as_json: Json = False) -> None:
    """Write a workspace to one file: its history, traces, goldens, verdicts, metrics, runs and settings."""
    with replacing(file, overwrite) as draft, Bar("Exporting") as bar:
        Client.of(name).download("export/", bar.writing(draft))
    size = file.stat().st_size
    if size > limits.UPLOAD_BYTES:
        note("Warning: it is too large to upload. `pawl workspace import` cannot send it; `pawl backup` has no limit.")
    show({"file": str(file), "bytes": size}, as_json, f"Exported {name} to {file} ({limits.size(size)}).")


@workspace.command("import")
def import_(
    file: Path,
    name: Annotated[str | None, typer.Option(help="By default, the name that it had.")] = None,
    as_json: Json = False,
) -> None:
    """Make a new workspace from an export. For instance admins."""
    client = Client()
    made = client.upload("workspace-imports/", [("file", file)], name=name)
    for warning in made["warnings"]:
        note(f"Warning: {warning}")
    show(made, as_json, f"Imported {made['name']}: {client.url}/w/{made['name']}/")


@commands.command()
def retention(
    name: Name,
    days: Annotated[int | None, typer.Option(help="Keep traces for this many days.")] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Keep every trace.")] = False,
    now: Annotated[bool, typer.Option("--now", help="Delete what has expired, and wait for that.")] = False,
    as_json: Json = False,
) -> None:
    """Show or set how long traces are kept. Those behind a golden, verdict, label or run always are."""
    client = Client.of(name)
    if forever and days is not None:
        raise Invalid("Give --days or --forever, not both.")
    if forever or days is not None:
        client.send("PUT", "retention/", json={"days": days})
    deleted = client.result(client.post("retention/runs/"))["traces"] if now else 0
    terms = client.get("retention/")
    text = f"Deleted {plural(deleted, 'trace')}. " if now else ""
    if terms["days"] is None:
        text += "Traces are kept for ever."
    else:
        text += f"Traces are kept for {plural(terms['days'], 'day')}; the next run would delete {terms['expired']:,}."
    show({**terms, "deleted": deleted}, as_json, text)


@contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[IO[bytes]]:
    """A private file, which takes its name only once it is whole and on the disk."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise Invalid(f"{path} must name a file, in a folder that exists.")
    if path.exists() and not overwrite:
        raise Invalid(f"{path} already exists. Choose another name, or add --overwrite.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pawl-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
