"""Who may do what. Every service takes an `Access` and asks it before acting."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db.models import QuerySet

from workspaces.errors import Forbidden, NotFound
from workspaces.models import AuditEntry, Purpose, Role, Token, User, Workspace
from workspaces.text import storable


class Permission(StrEnum):
    VIEW = "read this workspace"
    CHANGE = "change anything in this workspace"
    CAPTURE = "add traces"
    PROPOSE = "submit edits or run the agent"
    REVIEW = "change goldens or rule on edits"
    ADMINISTER = "administer this workspace"


_BY_ROLE = {
    Role.VIEWER: {Permission.VIEW},
    Role.REVIEWER: set(Permission) - {Permission.ADMINISTER},
    Role.ADMIN: set(Permission),
}
_BY_PURPOSE = {
    Purpose.FULL: set(Permission),
    Purpose.READ: {Permission.VIEW},
    Purpose.AGENT: {Permission.VIEW, Permission.CHANGE, Permission.CAPTURE, Permission.PROPOSE},
    Purpose.CAPTURE: {Permission.CHANGE, Permission.CAPTURE},
}


@dataclass(frozen=True)
class Actor:
    """A signed-in person, the bearer of one of their tokens, or with no user, Pawl itself."""

    user: User | None = None
    token: Token | None = None

    def __str__(self) -> str:
        return f"{self.name} with token {self.token}" if self.token else self.name

    @property
    def name(self) -> str:
        return self.user.username if self.user else "Pawl"

    @property
    def purpose(self) -> Purpose:
        return Purpose(self.token.purpose) if self.token else Purpose.FULL

    @property
    def is_instance_admin(self) -> bool:
        return self.user is None or (self.user.is_superuser and self.is_unrestricted)

    @property
    def is_unrestricted(self) -> bool:
        return self.token is None or (self.purpose == Purpose.FULL and self.token.workspace_id is None)

    @property
    def expires_at(self) -> datetime | None:
        return self.token.expires_at if self.token else None

    def account(self, to: str) -> User:
        """The user, for an action that reaches beyond one workspace and that no narrow token may take."""
        if self.user is None or not self.is_unrestricted:
            raise Forbidden(f"This token cannot {to}: that takes a full token with no workspace scope.")
        return self.user

    def workspaces(self) -> QuerySet[Workspace]:
        found = Workspace.objects.all()
        if self.user and not self.user.is_superuser:
            found = found.filter(members__user=self.user)
        if self.token and self.token.workspace_id:
            found = found.filter(pk=self.token.workspace_id)
        return found

    def open(self, name: str) -> "Access":
        """Access to a workspace. An outsider gets the same answer as if it did not exist."""
        workspace = self.workspaces().filter(name__iexact=storable(name)).first()
        role: str | None = Role.ADMIN
        if workspace and self.user and not self.user.is_superuser:
            role = workspace.members.filter(user=self.user).values_list("role", flat=True).first()
        if workspace is None or role is None:
            raise NotFound(f"You have no workspace named {name!r}. `pawl workspaces` lists yours.")
        return Access(workspace, self, Role(role))

    def audit(self, action: str, detail: str = "", workspace: Workspace | None = None) -> None:
        AuditEntry.objects.create(workspace=workspace, user=self.user, actor=str(self), action=action, detail=detail)


@dataclass(frozen=True)
class Access:
    workspace: Workspace
    actor: Actor = Actor()
    role: Role = Role.ADMIN

    def allows(self, permission: Permission) -> bool:
        return permission in _BY_ROLE[self.role] & _BY_PURPOSE[self.actor.purpose]

    def require(self, permission: Permission) -> None:
        if permission not in _BY_ROLE[self.role]:
            raise Forbidden(f"A {self.role} cannot {permission}. Ask an admin of {self.workspace} for the role.")
        if not self.allows(permission):
            raise Forbidden(f"A token made for {self.actor.purpose.value!r} cannot {permission}. It takes a full one.")

    def audit(self, action: str, detail: str = "") -> None:
        self.actor.audit(action, detail, self.workspace)
