from typing import Any

from django.db import models
from django.utils.functional import cached_property

from runtime import openai_form
from runtime.chat import Message, ToolSpec
from runtime.models import Job
from skills.models import Snapshot
from traces.models.search import WordsField
from traces.words import of_messages
from workspaces.fields import DocumentField, ProseField
from workspaces.models import Workspace


class Trace(models.Model):
    """One conversation with its tool calls. Messages and tools are stored in OpenAI form."""

    class Source(models.TextChoices):
        IMPORTED = "imported"
        CAPTURED = "captured"
        RECORDED = "recorded"
        REPLAYED = "replayed"
        WRITTEN = "written"  # The user's side of a case, which no agent has answered.

    LISTED = (Source.IMPORTED, Source.CAPTURED, Source.RECORDED)
    """The agent's own work, which people list, search and bless."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="traces", db_index=False)
    source = models.CharField(max_length=16, choices=Source)
    digest = models.CharField(max_length=64, blank=True)
    """Set on imports, so that a file imported twice adds nothing."""
    title = ProseField()
    message_count = models.PositiveIntegerField()
    call_count = models.PositiveIntegerField()
    model = models.CharField(max_length=300, blank=True)
    """The model that the agent asked the capture proxy for."""
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # Last, because SQLite reads through a row's large columns to reach the ones after them.
    metadata = DocumentField(default=dict)
    tools = DocumentField(default=list)
    messages = DocumentField()
    words = WordsField(null=True, editable=False)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "id", "source"]),
            models.Index(fields=["workspace", "digest"]),
            models.Index(fields=["workspace", "created_at"]),
        ]

    def __str__(self) -> str:
        return f"trace {self.pk}"

    def save(self, **options: Any) -> None:
        fields = options.get("update_fields")
        if fields is None or "messages" in fields:
            self.words = None
            options["update_fields"] = fields and [*fields, "words"]
        super().save(**options)

    def find_words(self) -> str:
        return of_messages(self.messages) if self.source in self.LISTED else ""

    @cached_property
    def conversation(self) -> tuple[Message, ...]:
        return openai_form.read_messages(self.messages)

    @cached_property
    def tool_specs(self) -> tuple[ToolSpec, ...]:
        return openai_form.read_tools(self.tools)


class Tag(models.Model):
    """A short value from a trace's metadata, by which traces can be found."""

    trace = models.ForeignKey(Trace, models.CASCADE, related_name="tags")
    key = models.CharField(max_length=60)
    value = models.CharField(max_length=100)

    class Meta:
        indexes = [models.Index(fields=["key", "value", "trace"])]

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class Rollout(models.Model):
    """One execution of the agent, at one commit, on one task."""

    class Ending(models.TextChoices):
        FINISHED = "finished"
        CRASHED = "crashed"  # The agent's own failure.
        FAULT = "fault"  # Pawl's, the sandbox's or a provider's, which says nothing about the agent.

    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="rollout")
    snapshot = models.ForeignKey(Snapshot, models.RESTRICT, related_name="rollouts")
    trace = models.OneToOneField(Trace, models.CASCADE, related_name="rollout")
    ending = models.CharField(max_length=16, choices=Ending)
    cause = ProseField(blank=True)
    seconds = models.FloatField()
    tokens = models.PositiveBigIntegerField(default=0)
    turns = models.PositiveIntegerField(default=0)
    """The agent's own tokens and model calls. Those reused from a recording count, by estimate."""

    def __str__(self) -> str:
        return f"rollout {self.pk}"
