"""Running the agent once on a new task, to get a trace worth blessing."""

from typing import Any

from runtime import jobs
from runtime.chat import Message
from runtime.models import Job
from skills import snapshots
from skills.manifest import Manifest
from skills.repositories import contents_of
from traces import goldens, rollouts
from traces.agents.task import Task
from traces.conversation import answer
from traces.models import Rollout, Trace
from workspaces.access import Access, Actor, Permission
from workspaces.errors import Invalid, PawlError

KIND = "record"


def start(access: Access, text: str, *, bless: bool = False) -> Job:
    access.require(Permission.REVIEW if bless else Permission.PROPOSE)
    if not text.strip():
        raise Invalid("Give the agent a task: the user's first message.")
    snapshot = snapshots.store(access.workspace, contents_of(access.workspace).files)
    job = jobs.enqueue(access, KIND, {"input": text, "bless": bless, "snapshot": snapshot.pk})
    access.audit("trace.record", text[:200])
    return job


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    if "trace" in job.result:
        return {}
    snapshot = job.workspace.snapshots.get(pk=job.payload["snapshot"])
    manifest = snapshots.load(snapshot).manifest
    # Only a live read reaches a real tool, so the rest are served from what the goldens recorded.
    task = Task([Message("user", job.payload["input"])], goldens.known_calls(job.workspace))
    performance = rollouts.perform(context, snapshot, manifest, task)
    if performance.ending != Rollout.Ending.FINISHED:
        raise PawlError(performance.cause)
    with context.transaction():
        trace = rollouts.save(context, performance, Trace.Source.RECORDED).trace
        blessed = _bless(job, trace, manifest) if job.payload["bless"] else {"golden": None, "warnings": []}
        context.save(trace=trace.pk, answer=answer(performance.messages), simulated=trace.simulated, **blessed)
    return {}


def _bless(job: Job, trace: Trace, manifest: Manifest) -> dict[str, Any]:
    blessing = goldens.bless_batch(Access(job.workspace, Actor(job.user)), [trace], goldens.Rules(), manifest)
    for golden in blessing.goldens:
        return {"golden": golden.pk, "warnings": golden.version.warnings}
    return {"golden": None, "warnings": [f"Not blessed. {reason}" for _, reason in blessing.refused]}
