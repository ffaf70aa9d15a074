from typing import Any

from django.dispatch import receiver

from metrics import grading, runs, surveys, trials
from runtime import jobs
from runtime.models import Job

_SECONDS = 12 * 3600

jobs.kind(runs.KIND, queue=jobs.EVOLUTION, seconds=_SECONDS)(runs.run)
jobs.kind(surveys.KIND, queue=jobs.EVOLUTION, seconds=_SECONDS)(surveys.run)
jobs.kind(grading.KIND, queue=jobs.EVOLUTION, seconds=_SECONDS)(grading.run)
jobs.kind(trials.KIND, queue=jobs.ROLLOUTS, seconds=600)(trials.run)


@receiver(jobs.job_ended)
def _discard_upload(job: Job, **_: Any) -> None:
    if job.kind == grading.KIND:
        grading.discard_upload(job)
