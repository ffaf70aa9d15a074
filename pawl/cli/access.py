"""Commands for who may do what: tokens, members, invitations, accounts and the audit log."""

from typing import Annotated

import typer

from pawl.cli.client import Client, given, segment
from pawl.cli.output import Json, Name, Row, note, say, show, show_rows
from workspaces.errors import Invalid

commands = typer.Typer()


@commands.command()
def token(
    purpose: Annotated[str, typer.Option(help="full, read, agent or capture.")] = "full",
    workspace: Annotated[str | None, typer.Option(help="Confine it to one workspace.")] = None,
    name: Annotated[str | None, typer.Option("--label", help="What it is for.")] = None,
    days: Annotated[int | None, typer.Option(help="Let it expire after this many days.")] = None,
    as_json: Json = False,
) -> None:
    """Print a new API token."""
    made = Client().post("tokens/", purpose=purpose, workspace=workspace, label=name, days=days)
    show(made, as_json, made["token"])


@commands.command()
def tokens(
    revoke: Annotated[int | None, typer.Option(help="Revoke this token.")] = None, as_json: Json = False
) -> None:
    """List your tokens, or revoke one."""
    if revoke is not None:
        Client().send("DELETE", f"tokens/{revoke}/")
        note(f"Revoked token {revoke}.")
        return
    show_rows(Client().rows("tokens/"), as_json, _token_line, "No tokens.")


@commands.command("sign-in")
def sign_in(username: Annotated[str | None, typer.Argument(help="By default, you.")] = None) -> None:
    """Print a one-time link that signs a browser in."""
    client = Client()
    say(client.url + client.post("sign-in-links/", username=username)["path"])


@commands.command()
def members(
    name: Name,
    username: Annotated[str | None, typer.Argument()] = None,
    role: Annotated[str | None, typer.Argument(help="viewer, reviewer, admin, or none to remove them.")] = None,
    as_json: Json = False,
) -> None:
    """List a workspace's members, or set someone's role."""
    client = Client.of(name)
    if username and not role:
        raise Invalid(f"Give {username} a role: viewer, reviewer, admin or none.")
    if username and role == "none":
        client.send("DELETE", f"members/{segment(username)}/")
    elif username and (
        path := client.send("PUT", f"members/{segment(username)}/", json={"role": role}).json()["sign_in_path"]
    ):
        note(f"Give {username} this one-time link to their new account: {client.url}{path}")
    show_rows(client.rows("members/"), as_json, lambda row: f"{row['role']:<9} {row['username']}", "No members.")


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


@commands.command()
def audit(name: Name, as_json: Json = False) -> None:
    """List who did what, newest first."""
    rows = Client.of(name).rows("audit/")
    show_rows(
        rows, as_json, lambda row: f"{row['created_at'][:19]}  {row['actor']}: {row['action']} {row['detail']}", ""
    )


def _token_line(row: Row) -> str:
    scope = row["workspace"] or "all workspaces"
    until = f"until {row['expires_at'][:10]}" if row["expires_at"] else "no expiry"
    return f"{row['id']:>5}  {row['hint']}…  {row['purpose']:<8} {scope:<20} {until:<17} {row['label']}"


def _invitation_line(row: Row) -> str:
    return f"{row['id']:>5}  {row['role']:<9} until {row['expires_at'][:10]}  from {row['inviter']}  {row['email']}"


def _account_line(row: Row) -> str:
    return f"{'open' if row['active'] else 'closed':<7} {row['username']}{' (instance admin)' * row['instance_admin']}"
