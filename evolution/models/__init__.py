from evolution.models.runs import Generation, Run, Sample
from evolution.models.tasks import StoredTask, TaskSet

__all__ = ["Generation", "Run", "Sample", "StoredTask", "TaskSet"]
