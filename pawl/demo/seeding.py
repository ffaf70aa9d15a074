"""Making the demo's workspaces, through the same services that a user would call."""

from collections.abc import Iterable
from decimal import Decimal

from django.db import transaction
from django.utils.crypto import salted_hmac

from judging import calibration
from pawl.demo.agents import AGENTS, Agent
from pawl.demo.simulator import Simulator
from runtime import roles
from runtime.chat import Message
from runtime.models import ModelRole, ModelSetting
from skills.folders import read_folder
from skills.repositories import contents_of, create_workspace
from traces import goldens, store
from traces.agents import builtin
from traces.conversation import Call
from traces.trace_files import Recording
from workspaces.access import Access, Actor
from workspaces.models import User, Workspace

PREFIX = "demo-"
MODEL = "simulator"
PATH = "simulator/v1"


def key() -> str:
    return salted_hmac("pawl.demo", "the simulator's API key", algorithm="sha256").hexdigest()


def seed(admin: User, url: str) -> list[Access]:
    """Make the workspaces that are missing, and return them."""
    # The simulator is served by this process, whose port may differ from the last one's.
    ModelSetting.objects.filter(
        model=MODEL, base_url__endswith=PATH, workspace__name__startswith=PREFIX
    ).update(base_url=f"{url}/{PATH}")
    missing = [
        agent for agent in AGENTS.values() if not Workspace.objects.filter(name__iexact=PREFIX + agent.name)
    ]
    return [_create(Actor(admin), agent, url) for agent in missing]


def calibrate(workspaces: Iterable[Access]) -> None:
    """Apart from `seed`, because it needs the simulator to be listening."""
    for access in workspaces:
        calibration.start(access)


@transaction.atomic
def _create(actor: Actor, agent: Agent, url: str) -> Access:
    access = create_workspace(actor, PREFIX + agent.name, read_folder(agent.folder).files)
    roles.configure(
        access,
        ModelRole.SOLVER,
        model=MODEL,
        base_url=f"{url}/{PATH}",
        api_key=key(),
        input_price=Decimal(1),
        output_price=Decimal(5),
        concurrency=16,
    )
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
        traces, _ = store.add_new(
            access.workspace, [Recording(tuple(messages), metadata={"simulated": True})]
        )
        if task.blessed:
            goldens.bless_batch(access, traces, goldens.Rules(task.criteria), contents.manifest)
    return access
