"""Changes that no single edit explains."""

from django.db import models

from judging.models.verdicts import Replay
from traces.models import Golden, GoldenVersion
from workspaces.fields import DocumentField, ProseField
from workspaces.models import Workspace


class Drift(models.Model):
    """A replay differed from its golden because the world has moved. Open until the golden has a newer version."""

    version = models.ForeignKey(GoldenVersion, models.CASCADE, related_name="drifts")
    replay = models.OneToOneField(Replay, models.CASCADE, related_name="drift")
    changes = DocumentField()
    """For each fact that moved: `fact`, `old`, `new` and `source`."""
    ruling = ProseField()
    confidence = models.FloatField()
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"drift of {self.version}"


class Alarm(models.Model):
    """A fall in main's pass rate that shows only when replays are pooled across edits."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="alarms")
    golden = models.ForeignKey(Golden, models.CASCADE, null=True, related_name="alarms")
    """None for all goldens together."""
    before = models.FloatField()
    after = models.FloatField()
    edits = DocumentField(default=list)
    """The numbers of the edits whose merges may be behind it. None if it fell while main stood still."""
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"fall from {self.before:.0%} to {self.after:.0%}"
