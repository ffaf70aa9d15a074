"""Granting hosts and secrets to shimmed programs, which only an instance admin may do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from runtime import sealing
from runtime.lookups import setup
from skills.repositories import contents_of
from traces.models import Grant
from traces.shell.calls import stand_in
from traces.shell.launchers import programs_in
from traces.shell.stages import Allowance
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import Workspace
from workspaces.text import storable

MOST = 20
"""Hosts, and secrets, of one program."""
SHORTEST_SECRET = 6

_PROGRAM = re.compile(r"\w[\w.+-]{0,99}")
_VARIABLE = re.compile(r"(?!(?:PATH|HOME|TMPDIR|PAWL_\w*|(?i:https?_proxy))$)[A-Za-z_][A-Za-z0-9_]{0,99}")


@dataclass(frozen=True)
class Shim:
    program: str
    commands: list[str]
    """Empty if it has a grant, but the manifest does not shim it."""
    hosts: list[str]
    secrets: list[str]
    """Their names."""


def overview(workspace: Workspace) -> list[Shim]:
    shims = contents_of(workspace).manifest.shims
    given = {grant.program: grant for grant in workspace.grants.order_by("program")}
    each = {program: given.get(program, Grant()) for program in (*programs_in(shims), *given)}
    return [
        Shim(program, [entry for entry in shims if entry.split()[0] == program], grant.hosts, [*grant.sealed_secrets])
        for program, grant in each.items()
    ]


def allowances(workspace: Workspace) -> dict[str, Allowance]:
    return {
        grant.program: Allowance(grant.hosts, {name: sealing.unseal(it) for name, it in grant.sealed_secrets.items()})
        for grant in workspace.grants.all()
    }


def stand_ins(workspace: Workspace) -> dict[str, str]:
    """The secret variables as an agent sees them, so that a script which tests for one goes on."""
    return {name: stand_in(name) for grant in workspace.grants.all() for name in grant.sealed_secrets}


@transaction.atomic
def give(access: Access, program: str, hosts: Sequence[str] = (), secrets: Mapping[str, str] | None = None) -> Grant:
    """With no `secrets` it keeps the stored ones, unless they could now go somewhere new."""
    access.require(Permission.ADMINISTER)
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can grant hosts or secrets to a command.")
    _check(program, hosts, secrets or {})
    grant = access.workspace.grants.get_or_create(program=program)[0]
    if secrets is not None or not set(hosts) <= set(grant.hosts):
        grant.sealed_secrets = {name: sealing.seal(value) for name, value in (secrets or {}).items()}
    grant.hosts = list(dict.fromkeys(hosts))
    grant.save()
    access.audit("grant.set", f"{program} gets {', '.join([*grant.hosts, *grant.sealed_secrets]) or 'nothing'}")
    return grant


@transaction.atomic
def withdraw(access: Access, program: str) -> None:
    access.require(Permission.ADMINISTER)
    if not access.workspace.grants.filter(program=storable(program)).delete()[0]:
        raise NotFound(f"Nothing is granted to {program[:100]!r}.")
    access.audit("grant.clear", program)


def _check(program: str, hosts: Sequence[str], secrets: Mapping[str, str]) -> None:
    if not _PROGRAM.fullmatch(program):
        raise Invalid("Name the program alone, such as gh or git, with no folder or subcommand.")
    if max(len(hosts), len(secrets)) > MOST:
        raise Invalid(f"A command is granted at most {MOST} hosts and {MOST} secrets.")
    setup.check_hosts(hosts)
    for name, value in secrets.items():
        if not _VARIABLE.fullmatch(name):
            raise Invalid("A secret's name is a variable that the sandbox does not set itself, such as GH_TOKEN.")
        if len(value) < SHORTEST_SECRET or not value.isprintable():
            raise Invalid(
                f"{name} must be one line of {SHORTEST_SECRET} characters or more, to be told from other text."
            )
