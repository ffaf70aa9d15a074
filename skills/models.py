from django.db import models
from django.utils import timezone

from runtime.models import ModelSetting
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User, Workspace


class Edit(models.Model):
    """A proposed commit, on a candidate ref of its own."""

    class State(models.TextChoices):
        JUDGING = "judging"
        HELD = "held"
        MERGED = "merged"
        REVERTED = "reverted"
        REJECTED = "rejected"
        UNDONE = "undone"
        SUPERSEDED = "superseded"  # It was held, and another edit has brought all of it to main.
        CHECKED = "checked"  # Judged, with nothing to do: a dry run, or no change to main.

    OPEN = (State.JUDGING, State.HELD)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="edits")
    number = models.PositiveIntegerField()
    title = ProseField()
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    author = models.CharField(max_length=150)
    by_admin = models.BooleanField()
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    """The edit that it was built on, while that one was still being judged or held."""
    solver = models.OneToOneField(ModelSetting, models.RESTRICT, null=True, related_name="+")
    """The model that it would put in the solver's role, if it is a change of model."""
    solver_before = models.ForeignKey(ModelSetting, models.RESTRICT, null=True, related_name="+")
    base = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    paths = DocumentField(default=list)
    dry_run = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=State, default=State.JUDGING)
    unjudged = models.BooleanField(default=False)
    """It is held for want of a verdict (an outage, no goldens), with nothing found against it."""
    key = models.CharField(max_length=100, blank=True, default="")
    """Chosen by its sender, so that sending it again makes no second edit."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "number"], name="edit_number_unique")]
        indexes = [models.Index(fields=["state", "workspace"]), models.Index(fields=["workspace", "created_at"])]

    def __str__(self) -> str:
        return f"edit {self.number}"

    @property
    def ref(self) -> str:
        return f"refs/edits/{self.number}"


class Action(models.Model):
    """One commit that acted on an edit. The row is written first, as an intent, and is `done` once
    the ref has moved; whoever finds it otherwise asks git what happened."""

    class Kind(models.TextChoices):
        MERGE = "merge"
        HOLD = "hold"
        REVERT = "revert"
        APPROVE = "approve"
        REJECT = "reject"
        UNDO = "undo"

    edit = models.ForeignKey(Edit, models.CASCADE, related_name="actions")
    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=Edit.State)
    """The state in which it leaves the edit."""
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    actor = models.CharField(max_length=300)
    ref = models.CharField(max_length=100)
    old = models.CharField(max_length=64)
    new = models.CharField(max_length=64)
    done = models.BooleanField(default=False, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.kind} {self.new[:8]}"


class Comment(models.Model):
    edit = models.ForeignKey(Edit, models.CASCADE, related_name="comments")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    author = models.CharField(max_length=300)
    text = ProseField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"comment {self.pk}"


class Snapshot(models.Model):
    """A commit's files in Django's storage, for workers that cannot see the repository."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="snapshots")
    digest = models.CharField(max_length=64)
    archive = models.FileField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="snapshot_unique")]

    def __str__(self) -> str:
        return self.digest[:12]


class Remote(models.Model):
    """A branch of another repository that a workspace follows, and how far the two have been squared."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    url = models.CharField(max_length=2000)
    branch = models.CharField(max_length=200)
    sealed_token = models.TextField(blank=True)
    push = models.BooleanField(default=True)
    minutes = models.PositiveIntegerField(default=5)
    """Between two looks at it."""
    seen = models.CharField(max_length=64, blank=True)
    """Its newest commit that has become an edit, or needed none."""
    base = models.CharField(max_length=64, blank=True)
    """The workspace's commit with the files that both sides last agreed on."""
    edit = models.ForeignKey(Edit, models.SET_NULL, null=True, related_name="+")
    """What `seen` became, until that reaches main."""
    offered = models.CharField(max_length=64, blank=True)
    """A commit that was about to be pushed. After a crash, the remote says whether it arrived."""
    offered_main = models.CharField(max_length=64, blank=True)
    error = ProseField(blank=True)
    failures = models.PositiveIntegerField(default=0)
    synced_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.branch} of {self.url}"
