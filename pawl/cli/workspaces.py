"""Commands for workspaces and what their repositories hold."""

import io
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from pawl.cli.client import Client, segment
from pawl.cli.origin import Origin
from pawl.cli.output import Json, Name, note, show, show_rows
from skills.archives import read_archive
from skills.files import write_folder
from workspaces.errors import Invalid
from workspaces.text import plural

commands = typer.Typer()

Commit = Annotated[str | None, typer.Option(help="A commit. By default, main.")]


@commands.command()
def init(
    name: Name, folder: Annotated[Path, typer.Argument(help="A folder, or an archive of one.")], as_json: Json = False
) -> None:
    """Create a workspace from a copy of a folder."""
    client = Client()
    workspace = client.upload_workspace("workspaces/", folder, name=name)
    for warning in workspace["warnings"]:
        note(f"Warning: {warning}")
    made = f"Created {name}, with {plural(workspace['skills'], 'skill')}: {client.url}/w/{name}/"
    show(workspace, as_json, made)


@commands.command("workspaces")
def list_workspaces(as_json: Json = False) -> None:
    """List your workspaces."""
    show_rows(Client().rows("workspaces/"), as_json, lambda row: row["name"], "None yet. `pawl init` makes one.")


@commands.command()
def status(name: Name, as_json: Json = False) -> None:
    """Show where a workspace stands."""
    client = Client.of(name)
    workspace, standings, budget = client.get(""), client.get("calibration/"), client.get("budget/")
    held = [row["edit"] for row in client.rows("edits/", state="held")]
    unreproduced = sum(row["reproducible"] is False for row in standings)
    lines = [
        f"{workspace['name']}: main is at {workspace['main'][:8]}, with {plural(workspace['skills'], 'skill')}.",
        f"{plural(len(standings), 'golden')}, of which main cannot reproduce {unreproduced}.",
        f"Held for review: {', '.join(f'edit {number}' for number in held) or 'nothing'}.",
        f"This month: {budget['spent_tokens']:,} tokens, ${budget['spent_dollars']:.2f}.",
        *(f"Warning: {warning}" for warning in workspace["warnings"]),
    ]
    summary = {**workspace, "goldens": len(standings), "unreproduced": unreproduced, "held": held, "budget": budget}
    show(summary, as_json, "\n".join(lines))


@commands.command()
def skills(name: Name, commit: Commit = None, as_json: Json = False) -> None:
    """List a workspace's skills."""
    rows = Client.of(name).get("skills/", commit=commit)
    show_rows(rows, as_json, lambda row: f"{row['name']:<32} {row['path']}", "It has no SKILL.md.")


@commands.command()
def cat(name: Name, path: str, commit: Commit = None, as_json: Json = False) -> None:
    """Print one of a workspace's files."""
    file = Client.of(name).get(f"files/{quote(path)}", commit=commit)
    show(file, as_json, "(binary)" if file["text"] is None else file["text"].removesuffix("\n"))


@commands.command()
def checkout(name: Name, folder: Path, commit: Commit = None) -> None:
    """Copy a workspace's files into a new folder, to edit them and `pawl check` the result."""
    if folder.exists() and any(folder.iterdir()):
        raise Invalid(f"{folder} is not empty. Name a new folder.")
    client = Client.of(name)
    commit = commit or client.get("")["main"]
    archive = client.send("GET", "archive/", params={"commit": commit}).content
    files = read_archive(io.BytesIO(archive), unwrap=False).files
    write_folder(files, folder)
    Origin(name, commit).write(folder)
    note(f"Wrote {plural(len(files), 'file')} to {folder}.")


@commands.command()
def history(
    name: Name,
    path: Annotated[str | None, typer.Argument(help="Only commits that changed this file or folder.")] = None,
    commit: Annotated[str | None, typer.Option(help="Print this commit's diff instead.")] = None,
    as_json: Json = False,
) -> None:
    """List the commits on main."""
    client = Client.of(name)
    if commit:
        change = client.get(f"history/{segment(commit)}/")
        show(change, as_json, change["diff"])
        return
    rows = client.get("history/", path=path)
    show_rows(rows, as_json, lambda row: f"{row['commit'][:8]}  {row['when'][:16]}  {row['subject']}", "No commits.")
