import logging
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from operations import delivering, notifications, retention, retries  # noqa: F401
from runtime import jobs
from runtime.jobs.scheduler import swept
from runtime.models import Job
from skills import acting
from skills.models import Action

logger = logging.getLogger(__name__)

jobs.kind(delivering.KIND, queue=jobs.ROLLOUTS, seconds=120)(delivering.attempt)
jobs.kind(retention.KIND, queue=jobs.CONTROL, seconds=6 * 3600)(retention.run)


@receiver(acting.acted)
def _tell(action: Action, **_: Any) -> None:
    try:
        with transaction.atomic():  # With the action, so that no crash loses it; apart, so that it cannot undo it.
            notifications.tell_of_action(action)
    except Exception:
        logger.exception("Nobody will be told of %s", action)


@receiver(swept)
def _deliver(**_: Any) -> None:
    delivering.start_due()


@receiver(swept)
def _prune(**_: Any) -> None:
    retention.start_due()


@receiver(jobs.job_ended)
def _deliver_next(job: Job, **_: Any) -> None:
    if job.kind == delivering.KIND:
        delivering.start_due()
