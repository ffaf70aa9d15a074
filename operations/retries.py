"""How each kind of job is asked for again. Imports keep no upload to ask with, and chores come round by themselves."""

from judging import calibration, patrols, review, verdicts
from metrics import loop, runs
from runtime import jobs, roles, sealing
from runtime.models import Job
from skills import remotes
from traces import recording
from traces.folders.staging import Scene
from workspaces.access import Access
from workspaces.errors import Conflict, PawlError
from workspaces.rows import one


@jobs.retries(verdicts.KIND)
def _judge(access: Access, job: Job) -> Job:
    edit = one(access.workspace.edits.all(), "edit", number=job.payload["edit"])
    review.judge_again(access, edit)
    return edit.verdicts.latest().job


@jobs.retries(calibration.KIND)
def _calibrate(access: Access, job: Job) -> Job:
    goldens = access.workspace.goldens.filter(versions__in=job.payload["versions"])
    return calibration.start(access, goldens.values_list("pk", flat=True), afresh=job.payload["afresh"])


@jobs.retries(patrols.KIND)
def _patrol(access: Access, job: Job) -> Job:
    return patrols.start(access, baseline=any(count > 1 for _, count in job.payload["counts"]))


@jobs.retries(recording.KIND)
def _record(access: Access, job: Job) -> Job:
    try:
        text = sealing.unseal(job.payload["sealed_input"])
    except PawlError:
        raise Conflict(f"The task of job {job.pk} was sealed with another secret key. Record it again.") from None
    given = job.payload.get("scene", {})
    folder = access.workspace.folders.filter(pk=given.get("start")).first()
    if folder is None and given.get("start") is not None:
        raise Conflict(f"The folder that job {job.pk} started in is no longer kept. Record the task again with it.")
    return recording.start(access, text, bless=job.payload["bless"], scene=Scene(**given | {"start": folder}))


@jobs.retries(runs.KIND)
def _evolve_metric(access: Access, job: Job) -> Job:
    metric = one(access.workspace.metrics.all(), "metric", pk=job.payload["metric"])
    return runs.start(access, metric, loop.Options(**job.payload["options"]), job.payload["use_model"])


@jobs.retries(remotes.KIND)
def _sync(access: Access, job: Job) -> Job:
    return remotes.request_sync(access)


@jobs.retries("test_model")
def _test_model(access: Access, job: Job) -> Job:
    if "draft" in job.payload:
        raise Conflict(f"Job {job.pk} tested a setting that was not saved. Start the test again.")
    return roles.start_test(access, job.payload["role"])
