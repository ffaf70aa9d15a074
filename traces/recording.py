"""Running the agent once on a new task, to get a trace worth blessing."""

from typing import Any

from runtime import jobs, sealing
from runtime.chat import Message
from runtime.models import Job
from skills import snapshots
from skills.manifest import Manifest
from skills.repositories import contents_of
from traces import goldens, privacy, rollouts
from traces.agents.task import Task
from traces.conversation import answer
from traces.folders.staging import BARE, Scene
from traces.models import Rollout, Trace
from traces.shell import requirements
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Invalid, PawlError
from workspaces.text import encodable

KIND = "record"


def start(access: Access, text: str, *, bless: bool = False, scene: Scene = BARE) -> Job:
    access.require(Permission.REVIEW if bless else Permission.PROPOSE)
    if not text.strip():
        raise Invalid("Give the agent a task: the user's first message.")
    contents = contents_of(access.workspace)
    requirements.check(Task((), has_files=scene != BARE), contents.manifest)
    payload = {
        "sealed_input": sealing.seal(encodable(text)),
        "bless": bless,
        "snapshot": snapshots.store(access.workspace, contents.files).pk,
        "scene": {"start": scene.start and scene.start.pk, "setup": scene.setup, "check": scene.check},
    }
    job = jobs.enqueue(access, KIND, payload)
    access.audit("trace.record", privacy.masker_of(access.workspace).text(text)[:200])
    return job


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    if "trace" in job.result:
        return {}
    snapshot = job.workspace.snapshots.get(pk=job.payload["snapshot"])
    manifest = snapshots.load(snapshot).manifest
    text = sealing.unseal(job.payload["sealed_input"])
    # Tools that an admin has connected are called for real. The rest are served from what the goldens recorded.
    task = Task([Message("user", text)], goldens.known_calls(job.workspace), recording=True)
    given = job.payload.get("scene", {})
    scene = Scene(**given | {"start": job.workspace.folders.filter(pk=given.get("start")).first()})
    performance = rollouts.perform(context, snapshot, manifest, task, scene=scene)
    if performance.ending != Rollout.Ending.FINISHED:
        raise PawlError(performance.cause)
    with rollouts.saving(context, performance, Trace.Source.RECORDED) as rollout:
        trace = rollout.trace
        blessed: dict[str, Any] = (
            _bless(job, trace, manifest) if job.payload["bless"] else {"golden": None, "warnings": []}
        )
        blessed["warnings"] = [*performance.notes, *blessed["warnings"]]
        context.save(trace=trace.pk, answer=answer(trace.conversation), simulated=trace.simulated, **blessed)
    return {}


def _bless(job: Job, trace: Trace, manifest: Manifest) -> dict[str, Any]:
    blessing = goldens.bless_batch(Access(job.workspace, Actor(job.user)), [trace], goldens.Rules(), manifest)
    for golden in blessing.goldens:
        return {"golden": golden.pk, "warnings": golden.version.warnings}
    return {"golden": None, "warnings": [f"Not blessed. {reason}" for _, reason in blessing.refused]}
