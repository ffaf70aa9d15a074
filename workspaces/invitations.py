"""One-time links that make whoever follows them a member of a workspace. Only a hash of each is stored."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from workspaces import accounts, limits, members, tokens
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Invalid, NotFound, TooLarge
from workspaces.models import Invitation, Role, User
from workspaces.text import one_line

DAYS = 7
_GONE = "This invitation has been used or revoked, or has expired. Ask for a new one."


@dataclass(frozen=True)
class Issued:
    invitation: Invitation
    path: str
    """It cannot be had again."""
    emailed: bool = False
    warning: str = ""


def invite(access: Access, role: str, email: str = "", days: int = DAYS) -> Issued:
    access.require(Permission.ADMINISTER)
    # A token confined to this workspace could otherwise make itself an account, which is confined to none.
    inviter = access.actor.account("invite people")
    members.check_role(role)
    _check_terms(email, days)
    secret = secrets.token_urlsafe(32)
    with transaction.atomic():
        if open_in(access).count() >= limits.OPEN_INVITATIONS:
            raise TooLarge(f"A workspace may have {limits.OPEN_INVITATIONS} open invitations. Revoke one first.")
        access.workspace.invitations.exclude(pk__in=_open()).delete()
        invitation = access.workspace.invitations.create(
            inviter=inviter,
            role=role,
            email=email,
            digest=tokens.digest_of(secret),
            expires_at=timezone.now() + timedelta(days=days),
        )
        access.audit("invitation.issue", str(invitation))
    path = f"/invitations/{secret}/"
    warning = _mail(invitation, path) if email else ""
    return Issued(invitation, path, emailed=bool(email) and not warning, warning=warning)


def open_in(access: Access) -> QuerySet[Invitation]:
    access.require(Permission.ADMINISTER)
    return _open().filter(workspace=access.workspace).order_by("pk")


@transaction.atomic
def revoke(access: Access, invitation_id: int) -> None:
    invitation = open_in(access).filter(pk=invitation_id).first()
    if invitation is None:
        raise NotFound(f"{access.workspace} has no open invitation {invitation_id}.")
    access.audit("invitation.revoke", str(invitation))
    invitation.delete()


def find(secret: str) -> Invitation:
    invitation = _open().filter(digest=tokens.digest_of(secret)).first()
    if invitation is None:
        raise NotFound(_GONE)
    return invitation


@transaction.atomic
def accept(actor: Actor, secret: str) -> Access:
    """A member who already has a higher role keeps it."""
    user, invitation = actor.account("accept invitations"), find(secret)
    # Of two requests with one link, only the one that deletes it joins.
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise NotFound(_GONE)
    member, _ = invitation.workspace.members.get_or_create(user=user, defaults={"role": invitation.role})
    member.role = max(member.role, invitation.role, key=Role.values.index)
    member.save(update_fields=["role"])
    actor.audit("invitation.accept", f"{invitation}, from {invitation.inviter}", invitation.workspace)
    return actor.open(invitation.workspace.name)


@transaction.atomic
def sign_up(secret: str, username: str, password: str) -> User:
    """Accept with a new account, which is not made if the invitation has gone meanwhile."""
    user = accounts.create(username, password)
    accept(Actor(user), secret)
    return user


def _open() -> QuerySet[Invitation]:
    """An invitation lapses with its maker's right to make it, or a departing admin could keep a way back in."""
    by_an_admin = Invitation.objects.filter(
        inviter__memberships__workspace=F("workspace"), inviter__memberships__role=Role.ADMIN
    )
    return Invitation.objects.select_related("workspace", "inviter").filter(
        Q(inviter__is_superuser=True) | Q(pk__in=by_an_admin), inviter__is_active=True, expires_at__gt=timezone.now()
    )


def _check_terms(email: str, days: int) -> None:
    if not 1 <= days <= limits.INVITATION_DAYS:
        raise Invalid(f"An invitation lasts 1 to {limits.INVITATION_DAYS} days.")
    try:
        if email:
            validate_email(email if len(email) <= 254 else "")
    except ValidationError:
        raise Invalid("Give one email address, or none to pass the link on yourself.") from None


def _mail(invitation: Invitation, path: str) -> str:
    """Why it was not sent, if it was not. It is sent at once, since a job would have to store the link."""
    if not settings.EMAIL_HOST:
        return "Pawl has no mail server (PAWL_EMAIL_URL), so pass the link on yourself."
    body = render_to_string("invitation.txt", {"invitation": invitation, "url": settings.PAWL_SITE_URL() + path})
    try:
        send_mail(f"Join {invitation.workspace} on Pawl", body, None, [invitation.email])
    except (OSError, ValueError) as error:
        return f"The mail server did not take it ({one_line(str(error), 200)}), so pass the link on yourself."
    return ""
