from django.db import models
from django.utils.functional import cached_property

from metrics.outputs import Output
from traces.models import Trace
from workspaces.fields import DocumentField, ProseField
from workspaces.models import User, Workspace


class Metric(models.Model):
    """A grader in the making: its outputs, labels and ops. What grades is one of its versions."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="metrics")
    name = ProseField()
    pack = models.CharField(max_length=100)
    from_traces = models.BooleanField(default=False)
    """Whether each run first takes in the workspace's new traces and their labels."""
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def lock(self) -> None:
        """Hold its row until the transaction ends, so that numbers are taken in turn."""
        Metric.objects.select_for_update(no_key=True).filter(pk=self.pk).exists()


class Example(models.Model):
    """An output that a metric learns from or is audited on. It never changes, and nor does its split."""

    metric = models.ForeignKey(Metric, models.CASCADE, related_name="examples")
    position = models.PositiveIntegerField()
    """From 0 with no gaps: its bit in each op's column."""
    key = models.CharField(max_length=200)
    task = models.CharField(max_length=200)
    locked = models.BooleanField()
    urgent = models.BooleanField(default=False)
    """An audit doubts the metric's verdict on it, so the labelling queue offers it first."""
    trace = models.ForeignKey(Trace, models.SET_NULL, null=True, related_name="+")
    content = DocumentField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["metric", "position"], name="example_position_unique"),
            models.UniqueConstraint(fields=["metric", "key"], name="example_key_unique"),
        ]
        indexes = [models.Index(fields=["metric", "task"])]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def output(self) -> Output:
        return Output(self.key, self.task, **self.content)


class _Opinion(models.Model):
    passing = models.FloatField()
    """1 for a pass, 0 for a fail, or the chance of a pass."""
    reason = ProseField(blank=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    given_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return {1.0: "pass", 0.0: "fail"}.get(self.passing, f"{self.passing:.0%} pass")


class Label(_Opinion):
    class Source(models.TextChoices):
        FILE = "file"
        PERSON = "person"
        BLESSING = "blessing"
        RULING = "ruling"

    example = models.OneToOneField(Example, models.CASCADE, related_name="label")
    source = models.CharField(max_length=16, choices=Source)


class TraceLabel(_Opinion):
    """A reviewer's ruling on one trace or replay. Every metric that learns from traces takes it as a label."""

    trace = models.OneToOneField(Trace, models.CASCADE, related_name="label")
