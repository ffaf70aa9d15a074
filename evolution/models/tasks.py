from django.db import models
from django.utils.functional import cached_property

from evolution.task import Split, Task
from workspaces.fields import DocumentField, ProseField
from workspaces.models import Workspace


class TaskSet(models.Model):
    """Tasks with their splits. It never changes."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="task_sets")
    name = ProseField()
    digest = models.CharField(max_length=64)
    unsplit_digest = models.CharField(max_length=64, default="")
    """Of its tasks without their splits. The same file finds its set again by this."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "digest"], name="task_set_unique")]

    def __str__(self) -> str:
        return self.name


class StoredTask(models.Model):
    task_set = models.ForeignKey(TaskSet, models.CASCADE, related_name="tasks")
    key = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=64, db_index=True)
    """Of its input. It knows the task again in another set, and is the order in which a split is drawn on."""
    split = models.CharField(max_length=16, choices=[(split.value, split.value) for split in Split])
    content = DocumentField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task_set", "key"], name="stored_task_unique")]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def task(self) -> Task:
        return Task(self.key, split=Split(self.split), **self.content)
