import os
from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from runtime.providers import endpoint
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User, Workspace


class Job(models.Model):
    """A unit of background work. This row is the truth; a broker message only says to look at it."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"  # For its children.
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.QUEUED, State.RUNNING, State.WAITING)

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="jobs")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children", db_index=False)
    kind = models.CharField(max_length=40)
    queue = models.CharField(max_length=16, blank=True)
    """Its kind's. The scheduler fills it in for a job that an older Pawl queued."""
    lane = models.CharField(max_length=40, blank=True)
    """Jobs of a workspace that share a lane run one at a time, oldest first."""
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    payload = DocumentField(default=dict)
    result = DocumentField(default=dict)
    """What is done so far. A job that resumes finds here what it last saved."""
    error = ProseField(blank=True)
    allowance = models.DecimalField(max_digits=10, decimal_places=4, null=True)
    """The dollars that it and its children may spend together."""
    spent = models.DecimalField(max_digits=18, decimal_places=10, default=Decimal(0))
    """Toward the allowance. Kept on the parent, and only if there is an allowance."""
    lease = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    crashes = models.PositiveIntegerField(default=0)
    last_event = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(auto_now_add=True)
    """When it was last queued."""
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "queue", "workspace", "id"]),
            models.Index(fields=["parent", "state"]),
            models.Index(fields=["workspace", "id"], condition=models.Q(parent=None), name="job_started"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN


class Worker(models.Model):
    """A worker or scheduler process, as it last reported itself."""

    name = models.CharField(max_length=300, unique=True)
    slots = DocumentField(default=dict)
    """How many jobs it runs at once, by queue. Empty for a scheduler."""
    busy = DocumentField(default=dict)
    """How many it is running, by queue."""
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Event(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="events")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=40)
    data = DocumentField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="event_number_unique")]

    def __str__(self) -> str:
        return f"event {self.number} of job {self.job_id}"


class ModelRole(models.TextChoices):
    SOLVER = "solver"
    PROPOSER = "proposer"
    SCREEN = "screen"
    CHECK = "check"
    ADJUDICATE = "adjudicate"
    AUDIT = "audit"


class Provider(models.TextChoices):
    OPENAI = "openai", "OpenAI-compatible"
    ANTHROPIC = "anthropic", "Anthropic"
    BEDROCK = "bedrock", "Amazon Bedrock"
    CLAUDE_CODE = "claude-code", "Claude Code"
    CODEX = "codex", "Codex"
    GEMINI_CLI = "gemini-cli", "Gemini CLI"


def provider_choices() -> dict[str, str]:
    """With those of plugins, none of which is imported for this."""
    return dict(Provider.choices) | {name: name for name in endpoint.GROUP.names() if name not in Provider.values}


def _price(**options: Any) -> Any:
    return models.DecimalField(max_digits=10, decimal_places=4, validators=[MinValueValidator(0)], **options)


def _money(**options: Any) -> Any:
    return models.DecimalField(max_digits=18, decimal_places=10, **options)


class ModelSetting(models.Model):
    """The model behind one role. Prices are dollars a million tokens."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="model_settings")
    role = models.CharField(max_length=16, choices=ModelRole)
    in_use = models.BooleanField(default=True)
    """False for one that is being judged, or that a judged change replaced and an undo would restore."""
    provider = models.CharField(max_length=100, choices=provider_choices, default=Provider.OPENAI)
    model = models.CharField(max_length=300)
    base_url = models.CharField(max_length=500, blank=True)
    region = models.SlugField(max_length=40, blank=True, db_index=False)
    sealed_key = models.TextField(blank=True)
    input_price = _price(default=Decimal(0))
    output_price = _price(default=Decimal(0))
    cache_read_price = _price(null=True, blank=True)
    cache_write_price = _price(null=True, blank=True)
    timeout = models.PositiveIntegerField(default=120, validators=[MinValueValidator(1), MaxValueValidator(3600)])
    concurrency = models.PositiveIntegerField(default=8, validators=[MinValueValidator(1), MaxValueValidator(512)])
    requests_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(1_000_000)]
    )
    chosen_at = models.DateTimeField(null=True, editable=False)
    """When the role became this model in place of another. None if it has had no other."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "role"], condition=models.Q(in_use=True), name="model_setting_unique"
            )
        ]

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def identity(self) -> list[str]:
        """All that decides which model answers: one name can mean another model at another address."""
        return [str(self), self.base_url or os.environ.get(f"{self.provider.upper()}_BASE_URL", ""), self.region]

    @property
    def has_key(self) -> bool:
        return bool(self.sealed_key)


class Lookup(models.Model):
    """Where Pawl asks about the world as it is today. An instance admin names it."""

    class Duty(models.TextChoices):
        TOOLS = "tools"  # Performs the reads that the manifest marks live.
        FACTS = "facts"  # Finds the present value of a golden's volatile fact.

    class Kind(models.TextChoices):
        TAVILY = "tavily"
        URL = "url", "URL"
        COMMAND = "command"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="lookups")
    duty = models.CharField(max_length=16, choices=Duty)
    kind = models.CharField(max_length=16, choices=Kind)
    target = models.CharField(max_length=2000, blank=True)
    """A URL, or a command line."""
    hosts = DocumentField(default=list, blank=True)
    """All that a command may connect to."""
    sealed_key = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "duty"], name="lookup_unique")]

    def __str__(self) -> str:
        return f"{self.kind} look-up for {self.duty}"


class Throttle(models.Model):
    """What all workers must know before they call one model, at one address, with one key."""

    key = models.CharField(max_length=64, primary_key=True)
    state = DocumentField(default=dict)
    """A `runtime.pacing.Pace`."""

    def __str__(self) -> str:
        return f"throttle {self.key}"


class ModelCall(models.Model):
    """One attempt at a model call. A pending row holds the estimate that was reserved for it."""

    class State(models.TextChoices):
        PENDING = "pending"
        ANSWERED = "answered"
        FAILED = "failed"

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="model_calls", db_index=False)
    key = models.UUIDField(null=True, editable=False)
    """Of a captured call, so that one which is recorded again after a crash counts once."""
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="model_calls")
    role = models.CharField(max_length=16, choices=ModelRole)
    model = models.CharField(max_length=320)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cache_read_tokens = models.PositiveBigIntegerField(default=0)
    cache_write_tokens = models.PositiveBigIntegerField(default=0)
    cost = _money(default=Decimal(0))
    seconds = models.FloatField(default=0)
    simulated = models.BooleanField(default=False)
    error = ProseField(blank=True)
    throttle = models.CharField(max_length=64, blank=True)
    """While it is pending, the key of the throttle under which it holds a place."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "key"], condition=models.Q(key__isnull=False), name="model_call_key_unique"
            )
        ]
        indexes = [
            models.Index(fields=["workspace", "id"]),
            models.Index(fields=["workspace", "created_at"]),
            models.Index(fields=["throttle"], condition=models.Q(state="pending"), name="model_call_pending"),
        ]

    def __str__(self) -> str:
        return f"call {self.pk} to {self.model}"

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens


class Budget(models.Model):
    """What a workspace may spend on one edit and in a calendar month (UTC), and what it has spent in `month`."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="budget")
    monthly_dollars = models.DecimalField(
        max_digits=10, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(0)]
    )
    edit_dollars = models.DecimalField(
        max_digits=10, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(0)]
    )
    monthly_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    month = models.DateField(null=True)
    spent_dollars = _money(default=Decimal(0))
    spent_tokens = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"budget of {self.workspace}"
