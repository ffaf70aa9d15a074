"""The people who can sign in."""

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from workspaces.access import Actor
from workspaces.errors import Conflict, Forbidden, Invalid, NotFound
from workspaces.models import Role, User
from workspaces.text import storable


def find(username: str) -> User | None:
    return User.objects.filter(username__iexact=storable(username)).first()


def named(username: str) -> User:
    if (user := find(username)) is None:
        raise NotFound(f"There is no account named {username!r}.")
    return user


def create(username: str, password: str | None = None) -> User:
    """The caller has checked the right to it."""
    user = User(username=storable(username))
    user.set_password(password)
    try:
        user.full_clean(validate_unique=False)
    except ValidationError:
        raise Invalid("A user name has at most 150 letters, digits and @ . + - _ characters.") from None
    taken = Conflict(f"The user name {user.username!r} is taken.")
    if find(user.username):
        raise taken
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise taken from None
    return user


def listed(actor: Actor) -> QuerySet[User]:
    _require_instance_admin(actor)
    return User.objects.all()


@transaction.atomic
def change(actor: Actor, username: str, *, is_active: bool | None = None, is_superuser: bool | None = None) -> User:
    """Close or reopen an account, or make or unmake an instance admin."""
    _require_instance_admin(actor)
    user = named(username)
    if user == actor.user and False in (is_active, is_superuser):
        raise Conflict("You cannot close or demote your own account. Ask another instance admin.")
    if is_active is not None:
        user.is_active = is_active
    if is_superuser is not None:
        user.is_superuser = is_superuser
    user.save(update_fields=["is_active", "is_superuser"])
    if not user.is_active:  # For good, so that reopening an account does not revive a token that leaked.
        user.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())
        user.sign_in_links.all().delete()
    drop_lapsed_invitations(user)
    standing = ("open" if user.is_active else "closed") + ", an instance admin" * user.is_superuser
    actor.audit("account.set", f"{user.username} is {standing}")
    return user


def drop_lapsed_invitations(user: User) -> None:
    """Nobody can see them to revoke them, so they must not come back with their maker's rights."""
    if not user.is_active:
        user.invitations.all().delete()
    elif not user.is_superuser:
        user.invitations.exclude(workspace__in=user.memberships.filter(role=Role.ADMIN).values("workspace")).delete()


def _require_instance_admin(actor: Actor) -> None:
    if not actor.is_instance_admin:
        raise Forbidden("Only an instance admin can list or change accounts.")
