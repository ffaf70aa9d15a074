"""The databases on which queries may be graded, which only an instance admin may name."""

import re
from urllib.parse import urlsplit

from django.db import transaction

from metrics.models import Connection
from runtime import sealing
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import Workspace
from workspaces.text import storable


def urls_of(workspace: Workspace) -> dict[str, str]:
    return {connection.name: sealing.unseal(connection.sealed_url) for connection in workspace.connections.all()}


@transaction.atomic
def add(access: Access, name: str, url: str) -> Connection:
    access.require(Permission.ADMINISTER)
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can make Pawl connect to a database.")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name):
        raise Invalid("A database's name is up to 60 letters, digits, hyphens and underscores.")
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("postgresql", "postgres", "snowflake") or not url.strip().isprintable():
        raise Invalid("The URL must be postgresql://USER:PASSWORD@HOST/NAME, or the same with snowflake://.")
    place = f"{parts.scheme}://{url.strip().partition('://')[2].rpartition('@')[2].partition('?')[0]}"
    access.audit("connection.set", f"{name} is {place}")
    fields = {"place": place, "sealed_url": sealing.seal(url.strip())}
    return access.workspace.connections.update_or_create(name=name, defaults=fields)[0]


@transaction.atomic
def remove(access: Access, name: str) -> None:
    access.require(Permission.ADMINISTER)
    if not access.workspace.connections.filter(name=storable(name)).delete()[0]:
        raise NotFound(f"This workspace has no database named {name!r}. Check the name, or connect it first.")
    access.audit("connection.remove", name)
