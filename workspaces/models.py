import uuid

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from workspaces.fields import ProseField


class User(AbstractUser):
    """A person. A superuser is an instance admin: an admin of every workspace."""


class Workspace(models.Model):
    name = models.CharField(max_length=64)
    key = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    """Names the workspace on disk, where a user's text does not belong."""
    created_at = models.DateTimeField(auto_now_add=True)
    sealed_masking_key = models.TextField(blank=True, editable=False)
    """Set by an import, so that a value keeps the stand-in that it had where the workspace came from."""

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(Lower("name"), name="workspace_name_unique")]

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class Member(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="member_unique")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


class Purpose(models.TextChoices):
    FULL = "full", "Full: all that you can do"
    READ = "read", "Read: look, change nothing"
    AGENT = "agent", "Agent: send traces, submit edits, read verdicts"
    CAPTURE = "capture", "Capture: send traces only"


class Token(models.Model):
    """An API token. Its scope is one workspace or, with none, all of its owner's."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, blank=True, related_name="tokens")
    purpose = models.CharField(max_length=16, choices=Purpose)
    label = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.label} ({self.hint}…)" if self.label else f"{self.hint}…"

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and (self.expires_at is None or self.expires_at > timezone.now())


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="sign_in_links")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"sign-in link for {self.user}"


class Invitation(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="invitations")
    inviter = models.ForeignKey(User, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=16, choices=Role)
    email = models.EmailField(blank=True)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"invitation {self.pk}, as {self.role}" + (f", for {self.email}" if self.email else "")


class Identity(models.Model):
    """Who a user is at an OpenID Connect provider."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    name = models.CharField(max_length=150)
    """Only ever shown."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="identity_unique")]

    def __str__(self) -> str:
        return f"{self.name} at {self.issuer}"


class AuditEntry(models.Model):
    """Who did what. With no workspace it concerns an account; with no user, Pawl acted by itself."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="audit_entries")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="audit_entries")
    actor = models.CharField(max_length=300)
    action = models.CharField(max_length=40)
    detail = ProseField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.actor}: {self.action}"
