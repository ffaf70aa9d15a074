from typing import Any

from django.dispatch import receiver

from runtime import jobs
from runtime.models import Job
from traces import importing, recording, rollouts

jobs.kind(importing.KIND, queue=jobs.CONTROL, seconds=6 * 3600)(importing.run)
jobs.kind(recording.KIND, queue=jobs.ROLLOUTS, seconds=rollouts.SECONDS)(recording.run)


@receiver(jobs.job_ended)
def _discard_uploads(job: Job, **_: Any) -> None:
    if job.kind == importing.KIND:
        importing.discard_uploads(job)
