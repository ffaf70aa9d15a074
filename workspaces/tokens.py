"""API tokens and one-time sign-in links. Only a hash of either is stored."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError, transaction
from django.utils import timezone

from workspaces.access import Actor
from workspaces.errors import Invalid, NotFound
from workspaces.models import Purpose, SignInLink, Token, User
from workspaces.text import one_line

LINK_LIFETIME = timedelta(days=3)
_USE_PRECISION = timedelta(minutes=5)


@transaction.atomic
def issue(
    actor: Actor, *, purpose: str = Purpose.FULL, workspace: str = "", label: str = "", days: int | None = None
) -> tuple[Token, str]:
    """A new token and its secret, which cannot be had again. It does not outlast the token that asks for it."""
    user = actor.account("make tokens")
    if purpose not in Purpose.values:
        raise Invalid(f"A token's purpose is one of {', '.join(Purpose.values)}.")
    ends = [actor.expires_at, timezone.now() + timedelta(days=days) if days else None]
    secret = f"pawl_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(
        user=user,
        workspace=actor.open(workspace).workspace if workspace else None,
        purpose=purpose,
        label=one_line(label, 100),
        digest=digest_of(secret),
        hint=secret[:9],
        expires_at=min(filter(None, ends), default=None),
    )
    actor.audit("token.issue", f"{token}, for {purpose}", token.workspace)
    return token, secret


@transaction.atomic
def revoke(actor: Actor, token_id: int) -> None:
    token = actor.account("revoke tokens").tokens.filter(pk=token_id).first()
    if token is None:
        raise NotFound(f"You have no token {token_id}.")
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        actor.audit("token.revoke", str(token), token.workspace)


def authenticate(secret: str) -> Token | None:
    token = Token.objects.select_related("user").filter(digest=digest_of(secret), user__is_active=True).first()
    if token is None or not token.is_live:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > _USE_PRECISION:
        with suppress(OperationalError):  # A full disk must not stop reads.
            Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def sign_in_path(user: User) -> str:
    secret = secrets.token_urlsafe(32)
    user.sign_in_links.filter(expires_at__lt=timezone.now()).delete()
    user.sign_in_links.create(digest=digest_of(secret), expires_at=timezone.now() + LINK_LIFETIME)
    return f"/sign-in/{secret}/"


def redeem_link(secret: str) -> User | None:
    link = SignInLink.objects.filter(
        digest=digest_of(secret), expires_at__gt=timezone.now(), user__is_active=True
    ).first()
    # Of two requests with one link, only the one that deletes it signs in.
    if link is None or not SignInLink.objects.filter(pk=link.pk).delete()[0]:
        return None
    return link.user


def digest_of(secret: str) -> str:
    # The secrets are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
