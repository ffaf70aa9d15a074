"""Each user's own copies of the demo's agents, made through the same services that a user would call.

Anyone can give a workspace any name, so a copy is known by the audit entry that the demo wrote for it.
"""

import re
import shutil
from contextlib import suppress
from itertools import chain, count

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from judging import calibration
from pawl.demo import wiring
from pawl.demo.agents import Agent
from pawl.demo.simulator import Simulator
from runtime import jobs
from runtime.chat import Message
from runtime.models import Job
from skills.folders import read_folder
from skills.repositories import contents_of, create_workspace, repository_of
from traces import goldens, store
from traces.agents import builtin
from traces.conversation import Call
from traces.formats.recordings import Recording
from workspaces.access import Access, Actor, Permission
from workspaces.models import AuditEntry, User, Workspace

_MARK = "demo.copy"
_PURPOSE = "use the demo"


def marks() -> QuerySet[AuditEntry]:
    """One for each copy: `user` is its owner, and `detail` names its agent."""
    return AuditEntry.objects.filter(action=_MARK)


def find(actor: Actor, agent: Agent) -> Access | None:
    """None too if the actor has left their copy, which is then its other members' to keep."""
    own = marks().filter(user=actor.account(_PURPOSE), detail=agent.name, workspace__in=actor.workspaces())
    name = own.order_by("pk").values_list("workspace__name", flat=True).last()
    return actor.open(name) if name else None


@transaction.atomic
def obtain(actor: Actor, agent: Agent) -> Access:
    """The actor's copy, made and sent for calibration if this is its first use."""
    _take_turn(actor)
    if (access := find(actor, agent)) is None:
        access = create(actor, agent)
        if agent.tasks:
            calibration.start(access)
    return access


def reset(actor: Actor, agent: Agent) -> Access:
    """Delete the actor's copy, and make it again as it first was."""
    if old := find(actor, agent):
        old.require(Permission.ADMINISTER)
        for job in old.workspace.jobs.filter(state__in=Job.OPEN, parent=None):
            jobs.cancel(old, job)
        _delete(old)
    return obtain(actor, agent)


@transaction.atomic
def create(actor: Actor, agent: Agent) -> Access:
    name = _free_name(actor.account(_PURPOSE), agent)
    access = create_workspace(actor, name, read_folder(agent.folder).files)
    access.audit(_MARK, agent.name)
    wiring.connect(access.workspace, agent)
    contents = contents_of(access.workspace)
    for task in agent.tasks:
        messages = builtin.converse(
            contents,
            [Message("user", task.text)],
            contents.toolbox.tools,
            complete=Simulator(slip_rate=0),
            call_tool=lambda tool, arguments: Call(tool, arguments, agent.world(tool, arguments)),
            max_turns=contents.manifest.agent.max_turns,
        )
        recording = Recording(tuple(messages), metadata={"simulated": True})
        traces, _ = store.add_new(access.workspace, [recording])
        if task.blessed:
            rules = goldens.Rules(task.criteria, facts=task.facts)
            goldens.bless_batch(access, traces, rules, contents.manifest)
    return access


def _take_turn(actor: Actor) -> None:
    """So that a double click makes one copy."""
    User.objects.select_for_update(no_key=True).filter(pk=actor.account(_PURPOSE).pk).exists()


def _free_name(user: User, agent: Agent) -> str:
    first_admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    owner = "" if user == first_admin else "-" + re.sub(r"[^A-Za-z0-9._-]", "-", user.username)[:40]
    stem = f"demo-{agent.name}{owner}"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not Workspace.objects.filter(name__iexact=name).exists())


def _delete(access: Access) -> None:
    workspace = access.workspace
    repository = repository_of(workspace)
    # Under the lock, so that no merge is halfway through. Files go last, so that no row outlives its file.
    with repository.lock(), transaction.atomic():
        access.actor.audit("demo.reset", workspace.name)
        workspace.delete()
    shutil.rmtree(repository.path, ignore_errors=True)
    for folder in (f"snapshots/{workspace.key}", f"evidence/{workspace.key}"):
        with suppress(FileNotFoundError):
            for name in default_storage.listdir(folder)[1]:
                default_storage.delete(f"{folder}/{name}")
            default_storage.delete(folder)
