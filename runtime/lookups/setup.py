"""Naming a workspace's look-ups, which only an instance admin may do."""

import shlex
from collections.abc import Sequence

from django.db import transaction

from runtime import roles, sealing
from runtime.lookups import proxy
from runtime.models import Lookup
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import Workspace

_MOST_HOSTS = 20


def lookup_for(workspace: Workspace, duty: str) -> Lookup | None:
    return workspace.lookups.filter(duty=duty).first()


@transaction.atomic
def configure(
    access: Access, duty: str, kind: str, target: str = "", hosts: Sequence[str] = (), key: str | None = None
) -> Lookup:
    """With no `key` it keeps the stored one, unless that would go somewhere new."""
    access.require(Permission.ADMINISTER)
    _check_duty(duty)
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can set a look-up, as it names an address or a command.")
    lookup = lookup_for(access.workspace, duty) or Lookup(workspace=access.workspace, duty=duty)
    destination = (kind, target.strip(), list(hosts))
    if key is not None or destination != (lookup.kind, lookup.target, lookup.hosts):
        lookup.sealed_key = sealing.seal(checked_key(key or ""))
    lookup.kind, lookup.target, lookup.hosts = destination
    if kind == Lookup.Kind.COMMAND:
        check_command(lookup.target, lookup.hosts)
    else:
        _check_service(access, lookup)
    lookup.save()
    reach = f", reaching {', '.join(hosts)}" if hosts else ""
    described = f"{duty} is {kind} {lookup.target}".strip()
    access.audit("lookup.set", described + reach + (", with a new key" if key else ""))
    return lookup


@transaction.atomic
def clear(access: Access, duty: str) -> None:
    access.require(Permission.ADMINISTER)
    _check_duty(duty)
    if access.workspace.lookups.filter(duty=duty).delete()[0]:
        access.audit("lookup.clear", duty)


def _check_duty(duty: str) -> None:
    if duty not in Lookup.Duty.values:
        raise NotFound(f"There is no look-up for {duty!r}. There is one for tools and one for facts.")


def checked_key(key: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise Invalid("A key must be one line of ASCII.")
    return key


def _check_service(access: Access, lookup: Lookup) -> None:
    if lookup.kind not in Lookup.Kind.values:
        raise Invalid(f"The kind of a look-up is one of {', '.join(Lookup.Kind.values)}.")
    if lookup.hosts:
        raise Invalid("Only a command is granted hosts.")
    if lookup.kind == Lookup.Kind.TAVILY and lookup.duty == Lookup.Duty.TOOLS:
        raise Invalid("Tavily searches for facts. Live reads need a URL or a command.")
    if lookup.kind == Lookup.Kind.TAVILY and not lookup.sealed_key:
        raise Invalid("Tavily needs a key.")
    if lookup.target or lookup.kind == Lookup.Kind.URL:
        check_url(access, lookup.target)


def check_url(access: Access, url: str) -> None:
    try:
        roles.check_new_address(access, url)
    except Invalid:
        raise Invalid(
            "The URL must be an http or https address. Members see it, so put credentials in the key."
        ) from None


def check_command(line: str, hosts: Sequence[str]) -> None:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise Invalid(f"The command cannot be read: {error}.") from None
    if not words:
        raise Invalid("Give the command to run.")
    if len(hosts) > _MOST_HOSTS:
        raise Invalid(f"A command is granted at most {_MOST_HOSTS} hosts.")
    check_hosts(hosts)


def check_hosts(hosts: Sequence[str]) -> None:
    for host in hosts:
        try:
            proxy.granted(host)
        except ValueError:
            raise Invalid(f"{host[:80]!r} is not a host. Write it as api.example or api.example:8443.") from None
