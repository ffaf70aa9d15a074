"""Backup and restore. They open the database themselves, so they work with the site down and send no key anywhere."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pawl import home
from pawl.cli import serving, transfer
from pawl.cli.output import Json, note, show
from pawl.cli.progress import Bar
from workspaces import limits
from workspaces.errors import NotFound
from workspaces.text import plural

if TYPE_CHECKING:
    from operations.archives.backups import Copied

commands = typer.Typer()

_COUNTED = {"workspace": "workspaces.Workspace", "trace": "traces.Trace", "golden": "traces.Golden"}


@commands.command()
def backup(
    file: Path,
    overwrite: transfer.Overwrite = False,
    secret_key: Annotated[bool, typer.Option(help="Include the key that unseals stored secrets.")] = True,
    as_json: Json = False,
) -> None:
    """Write the whole install to one file. Run it on the server; work can go on meanwhile."""
    if not (os.environ.get("PAWL_DATABASE_URL") or (home.home() / "pawl.sqlite3").exists()):
        raise NotFound(f"No server has run in {home.home()}. Run this on the server, with its PAWL_* variables.")
    serving.set_up_django()
    from pawl import moving

    with transfer.replacing(file, overwrite) as draft, Bar("Backing up") as bar:
        copied = moving.back_up(bar.writing(draft), with_key=secret_key)
    if secret_key:
        note("It holds the secret key, and so every stored secret. Keep it as safe as the server.")
    _report("Backed up", "to", file, copied, as_json)


@commands.command()
def restore(file: Path, as_json: Json = False) -> None:
    """Fill a new install from a backup, on SQLite or PostgreSQL. Run it on the server, before `pawl serve`."""
    with file.open("rb") as source, Bar("Restoring") as bar:
        serving.set_up_django()
        from pawl import moving

        copied = moving.restore(source, bar.rows)
    _report("Restored", "from", file, copied, as_json)
    note("Start it with `pawl serve`. Accounts and tokens are as they were, and unfinished jobs will resume.")


def _report(verb: str, direction: str, file: Path, copied: "Copied", as_json: bool) -> None:
    for warning in copied.warnings:
        note(f"Warning: {warning}")
    header = copied.header
    size, counts = file.stat().st_size, {noun: header.tables[label].rows for noun, label in _COUNTED.items()}
    facts = {"file": str(file), "bytes": size, "format": header.format, "created_at": header.created_at.isoformat()}
    held = ", ".join(plural(count, noun) for noun, count in counts.items())
    text = f"{verb} {held} {direction} {file} ({limits.size(size)})."
    show({**facts, **{f"{noun}s": count for noun, count in counts.items()}, "warnings": copied.warnings}, as_json, text)
