from django.db import models
from django.utils.functional import cached_property

from runtime import openai_form
from runtime.chat import Message, ToolSpec
from runtime.models import Job
from skills.models import Snapshot
from traces.conduct import Conduct
from traces.conversation import Call, user_turns
from traces.criteria import Criterion
from traces.facts import Fact
from traces.matchers import Matcher
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User, Workspace


class Trace(models.Model):
    """One conversation with its tool calls. Messages and tools are stored in OpenAI form."""

    class Source(models.TextChoices):
        IMPORTED = "imported"
        RECORDED = "recorded"
        REPLAYED = "replayed"
        WRITTEN = "written"  # The user's side of a case, which no agent has answered.

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="traces")
    source = models.CharField(max_length=16, choices=Source)
    digest = models.CharField(max_length=64, blank=True)
    """Set on imports, so that a file imported twice adds nothing."""
    title = ProseField()
    message_count = models.PositiveIntegerField()
    call_count = models.PositiveIntegerField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    # Last, because SQLite reads through a row's large columns to reach the ones after them.
    metadata = DocumentField(default=dict)
    tools = DocumentField(default=list)
    messages = DocumentField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "digest"]), models.Index(fields=["workspace", "source"])]

    def __str__(self) -> str:
        return f"trace {self.pk}"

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
        indexes = [models.Index(fields=["key", "value"])]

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


class Golden(models.Model):
    """Blessed work. What it demands is in its versions, which never change."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="goldens")
    trace = models.OneToOneField(Trace, models.RESTRICT, related_name="golden")
    name = ProseField()
    retired = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def version(self) -> "GoldenVersion":
        prefetched: list[GoldenVersion] = getattr(self, "current", [])
        return prefetched[0] if prefetched else self.versions.get(is_current=True)


class GoldenVersion(models.Model):
    """Its expected effects are not stored: they follow from the cassette and main's manifest, so that
    classing a tool later corrects every golden at once."""

    golden = models.ForeignKey(Golden, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    is_current = models.BooleanField(default=True)
    trace = models.ForeignKey(Trace, models.RESTRICT, related_name="+")
    exemplary = models.BooleanField(default=True)
    """Whether the trace shows what to do. If not, it only sets the scene, and the rules alone judge."""
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    warnings = DocumentField(default=list)
    stored_criteria = DocumentField(default=list)
    stored_matchers = DocumentField(default=list)
    stored_conduct = DocumentField(default=list)
    stored_facts = DocumentField(default=list)
    stored_cassette = DocumentField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["golden", "number"], name="golden_version_unique"),
            models.UniqueConstraint(
                fields=["golden"], condition=models.Q(is_current=True), name="golden_one_current_version"
            ),
        ]

    def __str__(self) -> str:
        return f"version {self.number} of golden {self.golden_id}"

    @cached_property
    def criteria(self) -> list[Criterion]:
        return [Criterion(**criterion) for criterion in self.stored_criteria]

    @cached_property
    def matchers(self) -> list[Matcher]:
        return [Matcher(**matcher) for matcher in self.stored_matchers]

    @cached_property
    def conduct(self) -> list[Conduct]:
        return [Conduct(**rule) for rule in self.stored_conduct]

    @cached_property
    def facts(self) -> list[Fact]:
        return [Fact(**fact) for fact in self.stored_facts]

    @cached_property
    def turns(self) -> list[Message]:
        """What the user says in a replay."""
        messages = self.trace.conversation
        return user_turns(messages) or [message for message in messages if message.role == "user"]

    @cached_property
    def cassette(self) -> list[Call]:
        return [Call(**call) for call in self.stored_cassette]
