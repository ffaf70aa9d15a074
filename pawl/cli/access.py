"""Commands for invitations and accounts."""

from typing import Annotated

import typer

from pawl.cli.client import Client, given, segment
from pawl.cli.output import Json, Name, Row, note, show, show_rows
from workspaces.errors import Invalid

commands = typer.Typer()


@commands.command()
def invite(
    name: Name,
    email: Annotated[str | None, typer.Argument(help="Mail the link there, if the server can.")] = None,
    role: Annotated[str, typer.Option(help="viewer, reviewer or admin.")] = "viewer",
    days: Annotated[int | None, typer.Option(help="How long the link lasts; by default, 7.")] = None,
    as_json: Json = False,
) -> None:
    """Print a one-time link that makes someone a member, with or without an account."""
    made = Client.of(name).post("invitations/", email=email, role=role, days=days)
    if email:
        note(made["warning"] or f"Mailed to {email}.")
    show(made, as_json, made["url"])


@commands.command()
def invitations(
    name: Name, revoke: Annotated[int | None, typer.Option(help="Revoke this one.")] = None, as_json: Json = False
) -> None:
    """List a workspace's open invitations, or revoke one."""
    client = Client.of(name)
    if revoke is not None:
        client.send("DELETE", f"invitations/{revoke}/")
        note(f"Revoked invitation {revoke}.")
        return
    show_rows(client.rows("invitations/"), as_json, _invitation_line, "No open invitations.")


@commands.command()
def accounts(
    username: Annotated[str | None, typer.Argument()] = None,
    active: Annotated[bool | None, typer.Option("--open/--close", help="Closing ends its tokens and sockets.")] = None,
    admin: Annotated[bool | None, typer.Option("--admin/--no-admin", help="Whether it is an instance admin.")] = None,
    as_json: Json = False,
) -> None:
    """List every account, or close, reopen or promote one. For instance admins."""
    changes = given({"active": active, "instance_admin": admin})
    if bool(username) != bool(changes):
        raise Invalid("Name the account and what to do: pawl accounts USER --close")
    if username:
        row = Client().send("PATCH", f"accounts/{segment(username)}/", json=changes).json()
        show(row, as_json, _account_line(row))
    else:
        show_rows(Client().rows("accounts/"), as_json, _account_line, "No accounts.")


def _invitation_line(row: Row) -> str:
    return f"{row['id']:>5}  {row['role']:<9} until {row['expires_at'][:10]}  from {row['inviter']}  {row['email']}"


def _account_line(row: Row) -> str:
    return f"{'open' if row['active'] else 'closed':<7} {row['username']}{' (instance admin)' * row['instance_admin']}"
