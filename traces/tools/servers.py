"""Naming a workspace's real tool servers, which only an instance admin may do."""

import re
from collections.abc import Sequence

from django.db import transaction

from runtime import sealing
from runtime.lookups import setup
from traces.models import ToolServer
from traces.tools import connections
from traces.tools.mcp_form import Tool
from traces.tools.real import Switchboard
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound, TooLarge
from workspaces.text import storable

MOST_SERVERS = 20
KEY_VARIABLE = "PAWL_TOOL_KEY"


@transaction.atomic
def configure(
    access: Access,
    name: str,
    kind: str,
    target: str,
    hosts: Sequence[str] = (),
    key: str | None = None,
    key_variable: str = "",
) -> ToolServer:
    """With no `key` it keeps the stored one, unless that would go somewhere new."""
    access.require(Permission.ADMINISTER)
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can set a tool server, as it names an address or a command.")
    if not re.fullmatch("[A-Za-z0-9-]{1,40}", name):
        raise Invalid("A tool server's name is up to 40 letters, digits and hyphens, such as github.")
    servers = access.workspace.tool_servers
    if servers.exclude(name=name).count() >= MOST_SERVERS:
        raise TooLarge(f"A workspace may have {MOST_SERVERS} tool servers. Remove one first.")
    server = servers.filter(name=name).first() or ToolServer(workspace=access.workspace, name=name)
    destination = (kind, target.strip(), list(hosts))
    if key is not None or destination != (server.kind, server.target, server.hosts):
        server.sealed_key = sealing.seal(setup.checked_key(key or ""))
    server.kind, server.target, server.hosts = destination
    server.key_variable = key_variable or (KEY_VARIABLE if kind == ToolServer.Kind.COMMAND else "")
    _check(access, server)
    server.save()
    reach = f", reaching {', '.join(hosts)}" if hosts else ""
    access.audit("tools.set", f"{name} is {kind} {server.target}{reach}" + (", with a new key" if key else ""))
    return server


def remove(access: Access, name: str) -> None:
    server = _named(access, name)
    connections.close(server.pk)
    with transaction.atomic():
        server.delete()
        access.workspace.listed_tools.filter(server=name).delete()
        access.audit("tools.remove", name)


def list_tools(access: Access, name: str) -> list[Tool]:
    """Ask the server for its tools, which also shows whether it works. Raises ServerFailed."""
    tools = connections.connection_to(_named(access, name)).tools(afresh=True)
    Switchboard(access.workspace).remember()
    return tools


def _named(access: Access, name: str) -> ToolServer:
    access.require(Permission.ADMINISTER)
    server = access.workspace.tool_servers.filter(name=storable(name)).first()
    if server is None:
        raise NotFound(f"This workspace has no tool server named {name[:80]!r}. `pawl tool-servers` lists them.")
    return server


def _check(access: Access, server: ToolServer) -> None:
    if server.kind not in ToolServer.Kind.values:
        raise Invalid(f"The kind of a tool server is one of {', '.join(ToolServer.Kind.values)}.")
    if server.kind == ToolServer.Kind.COMMAND:
        setup.check_command(server.target, server.hosts)
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", server.key_variable):
            raise Invalid("The key's variable is a name of letters, digits and underscores, such as GITHUB_TOKEN.")
    elif server.hosts or server.key_variable:
        raise Invalid("Only a command is granted hosts or a variable. A URL gets its key as a bearer token.")
    else:
        setup.check_url(access, server.target)
