from datetime import timedelta

from django.utils import timezone

from runtime import jobs
from runtime.checks import Check, Status
from traces import checkups


def test_a_worker_that_is_busy_with_a_kind_of_job_unknown_here_counts_as_busy(shop, monkeypatch):
    monkeypatch.setattr(checkups, "PATIENCE", timedelta(0))
    monkeypatch.setattr(checkups, "check_sandbox", lambda *_: Check("sandbox", Status.OK, ""))
    soon = timezone.now() + timedelta(minutes=1)
    shop.workspace.jobs.create(kind="newer", queue=jobs.CONTROL, state="running", lease_expires_at=soon)
    worker, _ = checkups.standing(checkups.start(shop)).checks
    assert (worker.status, "all are busy" in worker.detail) == (Status.WARN, True)
