"""What a workspace uses its metrics for."""

from django.db import models

from metrics.models import Grade, MetricVersion
from skills.models import Edit
from traces.models import Trace
from workspaces.fields import ProseField
from workspaces.models import Workspace


class MetricUse(models.Model):
    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="metric_use")
    gate = models.ForeignKey(MetricVersion, models.RESTRICT, null=True, related_name="+")
    """A criterion for every replay."""
    live = models.ForeignKey(MetricVersion, models.RESTRICT, null=True, related_name="+")
    """Grades captured traces."""
    looked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"metrics of {self.workspace}"


class LiveGrade(models.Model):
    version = models.ForeignKey(MetricVersion, models.CASCADE, related_name="live_grades")
    trace = models.ForeignKey(Trace, models.CASCADE, related_name="live_grades")
    commit = models.CharField(max_length=64)
    """What main was when the conversation began."""
    message_count = models.PositiveIntegerField()
    """A conversation that goes on is graded again."""
    verdict = models.CharField(max_length=8, choices=Grade.Verdict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "trace"], name="live_grade_unique")]

    def __str__(self) -> str:
        return f"{self.verdict} for trace {self.trace_id}"


class Fall(models.Model):
    """Live results fell after an edit was merged. Kept, so that a page need not count every grade."""

    version = models.ForeignKey(MetricVersion, models.CASCADE, related_name="+")
    edit = models.OneToOneField(Edit, models.CASCADE, related_name="+")
    message = ProseField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.message
