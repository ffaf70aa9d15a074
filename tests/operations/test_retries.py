import pytest

from judging import calibration, erosion, patrols
from runtime import jobs, roles
from runtime.models import Job
from skills import edits
from tests.scenes import adding, bless, drain, refund, shop_model
from traces import checkups, recording
from workspaces.errors import Conflict, Forbidden, Invalid


def test_what_was_cancelled_is_done_by_a_retry_once_and_only_for_those_who_may(shop, model_for, join):
    model_for(shop, lambda request: shop_model(request) if request.tools else "OK")
    bless(shop, refund(1))
    viewer = join(shop, "viewer")
    for start in (
        lambda: roles.start_test(shop, "solver"),
        lambda: recording.start(shop, "Please refund order 1."),
        lambda: calibration.start(shop),
        lambda: patrols.start(shop),
        lambda: edits.submit_changes(shop, adding("Be brief.")).verdicts.latest().job,
    ):
        job = start()
        with pytest.raises(Conflict, match="is queued"):
            jobs.retry(shop, job)
        jobs.cancel(shop, job)
        assert jobs.can_retry(job)
        with pytest.raises(Forbidden):
            jobs.retry(viewer, job)
        again = jobs.retry(shop, job)
        with pytest.raises(Conflict, match=f"as job {again.pk}"):
            jobs.retry(shop, job)
        drain()
        assert Job.objects.filter(pk=again.pk).values_list("kind", "state", "error").get() == (job.kind, "done", "")
        assert not jobs.can_retry(job)
    assert shop.workspace.edits.get().state == "merged"

    jobs.cancel(shop, checkup := checkups.start(shop))
    with pytest.raises(Invalid, match="Start it again"):
        jobs.retry(shop, checkup)


def test_a_calibration_afresh_is_retried_afresh(shop, model_for):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    first = calibration.start(shop)
    drain()
    jobs.cancel(shop, job := calibration.start(shop, afresh=True))
    again = jobs.retry(shop, job)
    drain()
    assert again.replays.count() == first.replays.count() > 0


def test_a_patrol_for_a_baseline_is_retried_as_one(shop):
    bless(shop, refund(1))
    jobs.cancel(shop, job := patrols.start(shop, baseline=True))
    [(_, replays)] = jobs.retry(shop, job).payload["counts"]
    assert replays == erosion.BASELINE
