from typing import Any

from django.dispatch import receiver

from evolution import auditing, driving, proposing, reverts, runs, sampling
from judging import alarms
from runtime import jobs
from runtime.models import Job
from traces import rollouts

jobs.kind(runs.KIND, queue=jobs.CONTROL, seconds=1800)(driving.run)
jobs.kind(sampling.KIND, queue=jobs.EVOLUTION, seconds=rollouts.SECONDS)(sampling.run)
jobs.kind(proposing.KIND, queue=jobs.EVOLUTION, seconds=3600)(proposing.run)
jobs.kind(auditing.KIND, queue=jobs.EVOLUTION, seconds=3600)(auditing.run)
jobs.kind(reverts.KIND, queue=jobs.CONTROL, seconds=900)(reverts.confirm)
jobs.kind(reverts.REPLAY, queue=jobs.ROLLOUTS, seconds=rollouts.SECONDS)(reverts.replay)


@receiver(jobs.job_ended)
def _look_into_alarms(job: Job, **_: Any) -> None:
    if job.kind == alarms.KIND and job.result.get("alarms"):
        reverts.look_into_alarms(job.workspace)
