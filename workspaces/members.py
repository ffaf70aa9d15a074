"""Who belongs to a workspace, and links that let them in."""

from django.db import transaction

from workspaces import accounts, tokens
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Conflict, Forbidden, Invalid, NotFound
from workspaces.models import Member, Role, User, Workspace


@transaction.atomic
def set_role(access: Access, username: str, role: str) -> tuple[Member, str | None]:
    """Add a member or change their role. A new account comes with the path of its first sign-in link."""
    access.require(Permission.ADMINISTER)
    check_role(role)
    user, link = accounts.find(username), None
    if user is None:
        if not access.actor.is_instance_admin:
            raise NotFound(f"There is no account named {username!r}. An instance admin can create it, or invite them.")
        user = accounts.create(username)
        link = tokens.sign_in_path(user)
    if role != Role.ADMIN:
        _keep_an_admin(access.workspace, leaving=user)
    member, _ = Member.objects.update_or_create(workspace=access.workspace, user=user, defaults={"role": role})
    accounts.drop_lapsed_invitations(user)
    access.audit("member.set", f"{user.username} is {role}")
    return member, link


@transaction.atomic
def remove(access: Access, username: str) -> None:
    access.require(Permission.ADMINISTER)
    member = access.workspace.members.filter(user=accounts.find(username)).first()
    if member is None:
        raise NotFound(f"{username!r} is not a member of {access.workspace}.")
    _keep_an_admin(access.workspace, leaving=member.user)
    member.delete()
    accounts.drop_lapsed_invitations(member.user)
    access.audit("member.remove", member.user.username)


@transaction.atomic
def new_sign_in_path(actor: Actor, username: str = "") -> str:
    """A one-time link for oneself or, from an instance admin, for someone who is locked out."""
    user = actor.account("make sign-in links")
    if actor.expires_at:
        raise Forbidden(
            "A token that expires cannot make sign-in links, since a browser can make tokens that do not. "
            "Use one that does not expire."
        )
    if username and username.lower() != user.username.lower():
        if not actor.is_instance_admin:
            raise Forbidden("Only an instance admin can make a sign-in link for someone else.")
        user = accounts.named(username)
    actor.audit("link.issue", f"for {user.username}")
    return tokens.sign_in_path(user)


def check_role(role: str) -> None:
    if role not in Role.values:
        raise Invalid(f"A role is one of {', '.join(Role.values)}.")


def _keep_an_admin(workspace: Workspace, leaving: User) -> None:
    admins = workspace.members.select_for_update(of=["self"]).filter(role=Role.ADMIN, user__is_active=True)
    if [admin.user_id for admin in admins] == [leaving.pk]:
        raise Conflict(f"{leaving.username} is the only admin of {workspace}. Make someone else an admin first.")
