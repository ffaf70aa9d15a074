import uuid

from django.db import models
from django.utils import timezone

from workspaces.fields import DocumentField, ProseField
from workspaces.models import Workspace


class Channel(models.Model):
    """Somewhere that a workspace's news goes."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook"
        EMAIL = "email"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="channels")
    kind = models.CharField(max_length=16, choices=Kind)
    label = models.CharField(max_length=300)
    """What members see: an email address, or a webhook's host."""
    sealed_target = models.TextField()
    """Sealed, because whoever knows a Slack webhook's URL can post to it."""
    sealed_secret = models.TextField(blank=True)
    events = DocumentField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.kind} {self.label}"


class Delivery(models.Model):
    """One notice on its way to one channel. Between attempts it is only this row."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    uid = models.UUIDField(default=uuid.uuid4)
    """The same in every attempt, so that a receiver can drop repeats."""
    event = models.CharField(max_length=40)
    about = models.CharField(max_length=100)
    notice = DocumentField()
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = ProseField(blank=True)
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["channel", "event", "about"], name="delivery_once")]
        indexes = [models.Index(fields=["state", "due_at"])]

    def __str__(self) -> str:
        return f"{self.event} to {self.channel}"


class Retention(models.Model):
    """How long a workspace keeps traces that nothing rests on."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="retention")
    days = models.PositiveIntegerField(null=True)
    """None keeps everything."""
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"retention of {self.workspace}"


class DiscardedPack(models.Model):
    """A pack of blobs that nothing seemed to need. Its file stays for a while, in case work under way does."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="discarded_packs")
    pack = models.CharField(max_length=32)
    created_at = models.DateTimeField(auto_now_add=True)
    blobs = DocumentField()
    """The rows that it had."""

    def __str__(self) -> str:
        return f"discarded pack {self.pack}"
