from typing import Any

from django.dispatch import receiver

from judging import (  # noqa: F401
    alarms,
    calibration,
    live,
    live_falls,
    patrols,
    replaying,
    replays,
    review,
    summaries,
    trends,
    verdicts,
)
from runtime import jobs
from runtime.jobs.scheduler import swept
from runtime.models import Job
from skills import acting, edits
from skills.models import Action, Edit
from traces import rollouts
from workspaces.access import Access

jobs.kind(verdicts.KIND, queue=jobs.CONTROL, seconds=900)(verdicts.run)
jobs.kind(summaries.KIND, queue=jobs.ROLLOUTS, seconds=600)(summaries.run)
jobs.kind(calibration.KIND, queue=jobs.CONTROL, seconds=900)(calibration.run)
jobs.kind(replays.KIND, queue=jobs.ROLLOUTS, seconds=rollouts.SECONDS)(replaying.run)


@receiver(edits.needs_verdict)
def _judge(access: Access, edit: Edit, **_: Any) -> None:
    verdicts.request(access, edit)


@receiver(acting.acted)
def _follow_main(action: Action, **_: Any) -> None:
    calibration.follow(action)


@receiver(acting.settled)
def _release(edit: Edit, **_: Any) -> None:
    review.release_those_above(edit)


@receiver(jobs.job_ended)
def _tie_up(job: Job, **_: Any) -> None:
    if job.state != Job.State.DONE and job.lane == calibration.LANE:
        replays.close(job)
        verdicts.hold_abandoned(job)


@receiver(swept)
def _tie_up_after_crashes(**_: Any) -> None:
    verdicts.hold_abandoned()
