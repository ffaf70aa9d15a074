"""Keeping, for pages that show them at a glance, the falls that live grading finds."""

from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import receiver

from judging import alarms, live, metric_criterion
from judging.models import Fall
from runtime import jobs
from runtime.models import Job
from skills.models import Edit


def standing() -> QuerySet[Fall]:
    """Undoing the edit, or grading with another metric, ends a fall at once."""
    falls = Fall.objects.filter(edit__state=Edit.State.MERGED, version=F("edit__workspace__metric_use__live"))
    return falls.select_related("edit").order_by("pk")


@receiver(jobs.job_ended)
def _refresh(job: Job, **_: Any) -> None:
    # Until main has moved nothing can have fallen, and asking would take git, which a rollout worker lacks.
    if job.kind != live.KIND or not alarms.moves_of_main(job.workspace).exists():
        return
    version, fallen = metric_criterion.use_of(job.workspace).live, live.fallen(job.workspace)
    with transaction.atomic():
        for result in fallen:
            found = {"version": version, "message": str(result), "simulated": result.simulated}
            Fall.objects.update_or_create(edit=result.edit, defaults=found)
        Fall.objects.filter(edit__workspace=job.workspace).exclude(edit__in=[each.edit for each in fallen]).delete()
