import pytest

from judging import calibration, erosion, patrols
from runtime import jobs, roles
from runtime.models import Job
from skills import edits, snapshots
from tests.operations.scenes import folder_of
from tests.scenes import SHOP, SKILL, adding, bless, drain, judged, refund, shop_model
from traces import checkups, recording
from traces.folders.staging import Scene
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


def test_a_recording_is_retried_on_the_present_main(shop, model_for):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    jobs.cancel(shop, job := recording.start(shop, "Please refund order 1."))
    judged(shop, adding("Be brief."))
    snapshot = shop.workspace.snapshots.get(pk=jobs.retry(shop, job).payload["snapshot"])
    assert b"Be brief." in snapshots.load(snapshot).files[SKILL].data


def test_a_recording_is_not_retried_without_its_folder_or_its_task(make_workspace, settings):
    shop = make_workspace(SHOP | {"manifest.yaml": "name: shop\nagent: {shell: true}\n"})
    scene = Scene(folder_of(shop, notes="Tidy me"), "true", "test -f notes")
    jobs.cancel(shop, first := recording.start(shop, "Tidy up.", bless=True, scene=scene))
    jobs.cancel(shop, job := jobs.retry(shop, first))
    assert (job.payload["scene"], job.payload["bless"]) == (first.payload["scene"], True)
    shop.workspace.folders.all().delete()  # As retention does.
    with pytest.raises(Conflict, match="folder"):
        jobs.retry(shop, job)
    settings.SECRET_KEY = "another install's"
    with pytest.raises(Conflict, match="another secret key"):
        jobs.retry(shop, job)


def test_a_test_of_an_unsaved_model_is_not_retried_on_the_saved_one(shop, model_for):
    model_for(shop, "OK")
    jobs.cancel(shop, job := roles.start_test(shop, "solver", model="another"))
    with pytest.raises(Conflict, match="not saved"):
        jobs.retry(shop, job)
