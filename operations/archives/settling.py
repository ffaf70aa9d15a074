"""What an imported workspace needs beyond new foreign keys, before anyone sees it."""

from django.db.models import CharField, F, TextField, Value
from django.db.models.functions import Cast, Concat, Replace

from evolution import splitting, task_sets
from evolution.task import GOLDEN
from metrics.digests import digest_of
from metrics.models import Example, Grade, OpEvent
from operations import retention
from operations.archives import references, stored
from operations.archives.ids import Shifts
from runtime.jobs import lifecycle
from runtime.models import Job
from skills.models import Remote
from traces.models import Trace
from workspaces.models import Workspace
from workspaces.text import plural


def settle(workspace: Workspace, shifts: Shifts) -> list[str]:
    """Returns what the importer should know."""
    _rename_outputs(workspace, shifts)
    _rename_lanes(workspace, shifts)
    _rehash_task_sets(workspace)
    _repin_runs(workspace)
    # What was done elsewhere was not done by the account of the same name here. The entry still names its actor.
    workspace.audit_entries.update(user=None)
    warnings = []
    if cancelled := _stop_jobs(workspace):
        warnings.append(f"Cancelled {plural(cancelled, 'job')} that had not finished. Edits being judged are held.")
    if Remote.objects.filter(workspace=workspace, push=True).update(push=False):
        warnings.append("Pushing to the git remote is off, in case the original still pushes there.")
    return warnings + retention.put_off(workspace)


def _rename_outputs(workspace: Workspace, shifts: Shifts) -> None:
    """An output that was taken from a trace is known by that trace's id."""
    new_key = Cast("trace_id", CharField())
    Grade.objects.filter(job__workspace=workspace).exclude(trace=None).update(key=new_key)
    examples = Example.objects.filter(metric__workspace=workspace).exclude(trace=None)
    examples.update(key=Concat(Value("moving "), F("key")))  # Or a new key could meet an old one on the way.
    examples.update(key=new_key)
    for event in OpEvent.objects.filter(op__metric__workspace=workspace, op__metric__from_traces=True):
        event.parents = [str(shifts(Trace._meta.label, int(key))) if key.isdecimal() else key for key in event.parents]
        event.save(update_fields=["parents"])


def _rename_lanes(workspace: Workspace, shifts: Shifts) -> None:
    for word, label in references.LANES.items():
        for pk, lane in list(workspace.jobs.filter(lane__startswith=f"{word}-").values_list("pk", "lane")):
            Job.objects.filter(pk=pk).update(lane=f"{word}-{shifts(label, int(lane.rpartition('-')[2]))}")


def _rehash_task_sets(workspace: Workspace) -> None:
    """A task that was made from a golden holds its id, which the set's digests cover."""
    for task_set in workspace.task_sets.all():
        tasks = task_sets.tasks_of(task_set)
        if any(GOLDEN in task.context for task in tasks):
            task_set.digest = splitting.digest_of(tasks)
            task_set.unsplit_digest = splitting.unsplit_digest_of(tasks)
            task_set.save(update_fields=["digest", "unsplit_digest"])


def _repin_runs(workspace: Workspace) -> None:
    """A finished run keeps the pins that its evidence has."""
    for run in workspace.runs.select_related("task_set", "first_metric"):
        given = run.settings["scorer_options"]
        if run.first_metric and (old := given.get("metric")):  # Text, if it came from a form or a command line.
            given["metric"] = type(old)(run.first_metric.metric_id)
        if not run.finished_at:
            run.preflight["pins"] |= {"tasks": run.task_set.digest, "options": digest_of(run.settings)}
        run.save(update_fields=["settings", "preflight"])


def _stop_jobs(workspace: Workspace) -> int:
    """An import spends no money unasked. Nor may its jobs read or delete the original's uploads."""
    jobs, folder = workspace.jobs.filter(parent=None), f'"{stored.UPLOADS}/'
    jobs.update(payload=Replace("payload", Value(folder), Value(f"{folder}absent_"), output_field=TextField()))
    unfinished = list(jobs.filter(state__in=Job.OPEN))
    for job in unfinished:
        lifecycle.end(job, Job.State.CANCELLED, "It had not finished when the workspace was exported.")
    return len(unfinished)
