"""Checking that a workspace can replay: its workers, sandbox, models and agent, each where the real work runs."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from runtime import jobs, llm, roles
from runtime.checks import Check, Status, check_sandbox
from runtime.models import Job, ModelRole
from runtime.sandboxing import find_sandbox
from skills import snapshots
from skills.repositories import contents_of
from traces.agents import rehearsal
from workspaces.access import Access, Permission
from workspaces.errors import PawlError

KIND, CHILD = "checkup", "checkup_replays"
PATIENCE = timedelta(seconds=15)
"""How long a job may wait for a worker before none is taken to be there."""

_NO_WORKER = "Start one with `pawl worker`, with the server's settings, or restart `pawl serve`."


@dataclass(frozen=True)
class Checkup:
    id: int | None
    done: bool
    checks: list[Check]


def start(access: Access) -> Job:
    """It makes one short call to each model."""
    access.require(Permission.PROPOSE)
    return jobs.enqueue(access, KIND, {})


def without_workspace() -> Checkup:
    """What the server can tell by itself. Workers and the ledger both need a workspace."""
    rest = Check("worker, models, agent", Status.WARN, "Not tried: there is no workspace.", "Run `pawl connect`.")
    return Checkup(None, True, [check_sandbox(find_sandbox, "the server"), rest])


def standing(job: Job) -> Checkup:
    child = job.children.first()
    latest, queue = (child, jobs.ROLLOUTS) if child else (job, jobs.CONTROL)
    if latest.state == Job.State.QUEUED and timezone.now() - latest.created_at > PATIENCE:
        return Checkup(job.pk, True, [_unanswered(queue), check_sandbox(find_sandbox, "the server")])
    checks = [Check(**each) for each in latest.result.get("checks", [])]
    if latest.error:
        checks.append(Check("checkup", Status.FAIL, latest.error, "Mend that, and check again."))
    return Checkup(job.pk, not latest.is_open, checks)


def run(context: jobs.Context) -> dict[str, Any] | jobs.Wait:
    job = context.job
    if not job.children.exists():
        snapshot = snapshots.store(job.workspace, contents_of(job.workspace).files)
        with context.transaction():
            jobs.spawn(job, CHILD, [{"snapshot": snapshot.pk}])
    return jobs.WAIT if context.has_open_children else {}


def run_checks(context: jobs.Context) -> dict[str, Any]:
    found: list[dict[str, Any]] = []
    for check in _checks(context):
        found.append(asdict(check))
        context.save(checks=found)
    return {}


def _checks(context: jobs.Context) -> Iterator[Check]:
    contents = snapshots.load(context.job.workspace.snapshots.get(pk=context.job.payload["snapshot"]))
    agent = contents.manifest.agent
    yield Check("worker", Status.OK, "Workers took a job from both queues.")
    yield (box := check_sandbox(find_sandbox, "the worker", is_needed=agent.shell or not agent.is_builtin))
    yield from _models(context, solver_is_needed=not agent.command)
    if box.status != Status.FAIL:
        yield from rehearsal.check(context, contents)


def _models(context: jobs.Context, solver_is_needed: bool) -> Iterator[Check]:
    workspace = context.job.workspace
    played: dict[tuple[str, ...], list[str]] = {}
    for role in ModelRole.values:
        if setting := roles.setting_for(workspace, role):
            played.setdefault((*setting.identity, setting.sealed_key), []).append(role)
    filled = {role for each in played.values() for role in each}

    def remedy(role: str) -> str:
        return f"Set it with `pawl models {workspace.name} {role} PROVIDER:MODEL --base-url URL --key-stdin`."

    if ModelRole.SOLVER not in filled:
        yield Check("models", Status.FAIL if solver_is_needed else Status.WARN, "No solver is set.", remedy("solver"))
    if not filled & {ModelRole.SCREEN, ModelRole.CHECK, ModelRole.ADJUDICATE}:
        yield Check("models", Status.WARN, "No judge is set, so a reworded answer may be held.", remedy("check"))
    for each in played.values():
        yield _ask(llm.Model(context, each[0]), each, remedy)


def _ask(model: llm.Model, played: list[str], remedy: Callable[[str], str]) -> Check:
    try:
        reply = model.call(llm.HELLO, attempts=1)
    except PawlError as error:
        return Check("models", Status.FAIL, f"{', '.join(played)}: {error}", remedy(model.role))
    return Check("models", Status.OK, f"{', '.join(played)}: {model.setting} answers.", simulated=reply.simulated)


def _unanswered(queue: str) -> Check:
    waited = f"No worker took a job from the {queue} queue in {PATIENCE.seconds} seconds"
    if Job.objects.filter(state=Job.State.RUNNING, queue=queue, lease_expires_at__gt=timezone.now()).exists():
        return Check("worker", Status.WARN, f"{waited}, because all are busy.", "Check again later, or add a worker.")
    return Check("worker", Status.FAIL, f"{waited}, so models and agent were not tried.", _NO_WORKER)
