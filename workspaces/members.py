"""Who belongs to a workspace, and the accounts behind them."""

from django.core.exceptions import ValidationError
from django.db import transaction

from workspaces import tokens
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Forbidden, Invalid, NotFound
from workspaces.models import Member, Role, User, Workspace
from workspaces.text import storable


@transaction.atomic
def set_role(access: Access, username: str, role: str) -> tuple[Member, str | None]:
    """Add a member or change their role. A new account comes with the path of its first sign-in link."""
    access.require(Permission.ADMINISTER)
    if role not in Role.values:
        raise Invalid(f"A role is one of {', '.join(Role.values)}.")
    user, link = _find(username), None
    if user is None:
        user = _create_account(access.actor, username)
        link = tokens.sign_in_path(user)
    if role != Role.ADMIN:
        _keep_an_admin(access.workspace, leaving=user)
    member, _ = Member.objects.update_or_create(workspace=access.workspace, user=user, defaults={"role": role})
    access.audit("member.set", f"{user.username} is {role}")
    return member, link


@transaction.atomic
def remove(access: Access, username: str) -> None:
    access.require(Permission.ADMINISTER)
    member = access.workspace.members.filter(user=_find(username)).first()
    if member is None:
        raise NotFound(f"{username!r} is not a member of {access.workspace}.")
    _keep_an_admin(access.workspace, leaving=member.user)
    member.delete()
    access.audit("member.remove", member.user.username)


@transaction.atomic
def new_sign_in_path(actor: Actor, username: str = "") -> str:
    """A one-time link for oneself or, from an instance admin, for someone who is locked out."""
    user = actor.account("make sign-in links")
    if username and username.lower() != user.username.lower():
        if not actor.is_instance_admin:
            raise Forbidden("Only an instance admin can make a sign-in link for someone else.")
        if (other := _find(username)) is None:
            raise NotFound(f"There is no account named {username!r}.")
        user = other
    actor.audit("link.issue", f"for {user.username}")
    return tokens.sign_in_path(user)


def _find(username: str) -> User | None:
    return User.objects.filter(username__iexact=storable(username)).first()


def _create_account(actor: Actor, username: str) -> User:
    if not actor.is_instance_admin:
        raise NotFound(f"There is no account named {username!r}. An instance admin can create it.")
    user = User(username=storable(username))
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError:
        raise Invalid("A user name has at most 150 letters, digits and @ . + - _ characters.") from None
    user.save()
    return user


def _keep_an_admin(workspace: Workspace, leaving: User) -> None:
    admins = workspace.members.select_for_update().filter(role=Role.ADMIN).values_list("user", flat=True)
    if list(admins) == [leaving.pk]:
        raise Conflict(f"{leaving.username} is the only admin of {workspace}. Make someone else an admin first.")
