"""Which account a person from an identity provider has. Issuer and subject decide it: never a name or an email."""

import itertools
import re
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from workspaces import accounts, invitations
from workspaces.access import Actor
from workspaces.errors import Conflict, Forbidden
from workspaces.models import Identity, User


@dataclass(frozen=True)
class Person:
    """What a provider has vouched for."""

    issuer: str
    subject: str
    name: str
    verified_email: str = ""


@transaction.atomic
def sign_in(person: Person, invitation: str = "") -> User:
    """Their account, made on first sight if they may have one. `invitation` is the secret of one that they hold."""
    known = _identity_of(person)
    if known and not known.user.is_active:
        raise Forbidden("Your account on Pawl is closed. An instance admin can reopen it.")
    if not (known or invitation or _may_sign_up(person)):
        raise Forbidden("You have no account on Pawl yet. Ask the admin of a workspace for an invitation.")
    actor = Actor(user := known.user if known else accounts.create(_free_name(person.name)))
    if not known:
        connect(actor, person)
    if invitation:
        invitations.accept(actor, invitation)
    actor.audit("identity.sign_in")
    return user


@transaction.atomic
def connect(actor: Actor, person: Person) -> None:
    """Let the person sign in to an account whose owner has shown, by being signed in to both, that they are one."""
    user = actor.account("connect an identity")
    identity, _ = Identity.objects.get_or_create(
        issuer=person.issuer, subject=person.subject, defaults={"user": user, "name": person.name}
    )
    if identity.user != user:
        raise Conflict(f"{person.name} already signs in to another account. Disconnect it there first.")
    actor.audit("identity.connect", str(identity))


@transaction.atomic
def disconnect(actor: Actor) -> None:
    user = actor.account("disconnect an identity")
    if not user.has_usable_password():
        raise Conflict("Set a password first, or you could not sign in again.")
    if user.identities.all().delete()[0]:
        actor.audit("identity.disconnect")


def _identity_of(person: Person) -> Identity | None:
    return Identity.objects.select_related("user").filter(issuer=person.issuer, subject=person.subject).first()


def _may_sign_up(person: Person) -> bool:
    allowed = settings.PAWL_OIDC_SIGN_UP
    return "anyone" in allowed or f"@{person.verified_email.rpartition('@')[2].lower()}" in allowed


def _free_name(wanted: str) -> str:
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(wanted)).strip(".-")[:140] or "user"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if accounts.find(name) is None)
