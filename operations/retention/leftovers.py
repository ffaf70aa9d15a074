"""Old rows that only served work which has long ended. The ledger and the audit log are never touched."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Subquery

from judging import live, replays
from metrics import runs, surveys
from metrics.models import CachedFinding
from operations import delivering
from operations.retention.batching import batches
from operations.retention.old_traces import free_of
from runtime import jobs
from runtime.models import Event, Job, ModelCall
from skills import remotes

_ROUTINE = (delivering.KIND, remotes.KIND, live.KIND)
_PROGRESS = ("wave", "replay", "progress", "examining")


def delete(context: jobs.Context, cutoff: datetime, own_kind: str) -> None:
    workspace = context.job.workspace
    ended = workspace.jobs.filter(finished_at__lt=cutoff)
    for children in batches(context, ended.filter(kind=replays.KIND, parent__finished_at__lt=cutoff)):
        parent = Job.objects.filter(pk=OuterRef("job")).values("parent")
        with context.transaction():
            # An edit's cost is that of its job and of the children, so the calls move up.
            ModelCall.objects.filter(job__in=children).update(job=Subquery(parent))
            children.delete()
    # Findings from these jobs are about a metric's own outputs, and were perhaps paid for.
    learning = workspace.jobs.filter(kind__in=[runs.KIND, surveys.KIND], created_at__lte=OuterRef("found_at"))
    learnt = Exists(learning.exclude(finished_at__lt=OuterRef("found_at")))
    for rows in (
        ended.filter(*free_of(Job, apart_from=["runtime.Event", "runtime.ModelCall"]), kind__in=[*_ROUTINE, own_kind]),
        Event.objects.filter(job__in=ended.filter(parent=None), kind__in=_PROGRESS),
        CachedFinding.objects.filter(~learnt, workspace=workspace, found_at__lt=cutoff),
        workspace.sightings.filter(trace=None, created_at__lt=cutoff),
        workspace.local_tasks.filter(trace=None, started_at__lt=cutoff),
    ):
        for batch in batches(context, rows):
            with context.transaction():
                batch.delete()
