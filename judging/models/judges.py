"""What judges have said, and how well the cheap ones have held up."""

from django.db import models

from workspaces.fields import DocumentField
from workspaces.models import Workspace


class Opinion(models.Model):
    """A judge's answer to one question, kept so that the question is never paid for twice."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="opinions")
    question = models.CharField(max_length=64)
    """A digest of the model and of all that it was sent."""
    answer = DocumentField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "question"], name="opinion_unique")]

    def __str__(self) -> str:
        return f"opinion {self.question[:12]}"


class Audit(models.Model):
    """A cheap tier's pass of one pair, which the adjudicator then looked at."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="judge_audits")
    tier = models.CharField(max_length=16)
    model = models.CharField(max_length=320)
    pair = models.CharField(max_length=64)
    overturned = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "tier", "model", "pair"], name="audit_unique")]

    def __str__(self) -> str:
        return f"audit of {self.tier}"
