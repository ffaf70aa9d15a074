"""Pointing a copy's models and look-ups at the demo's own endpoints."""

from collections.abc import Iterable

from django.utils.crypto import salted_hmac

from pawl.demo.agents import Agent
from pawl.demo.simulator import lineup
from runtime import lookups, roles
from runtime.models import Lookup, ModelRole, ModelSetting
from workspaces.access import Access
from workspaces.errors import PawlError
from workspaces.models import Workspace

MODEL_PATH = "simulator/v1"
LOOKUP_PATHS = {Lookup.Duty.TOOLS: "simulator/tools", Lookup.Duty.FACTS: "simulator/facts"}

_url = ""
"""Where this process listens. Never taken from a request, whose Host header its sender chooses."""


def key() -> str:
    return salted_hmac("pawl.demo", "the simulator's API key", algorithm="sha256").hexdigest()


def move(url: str, copies: Iterable[int]) -> None:
    """This process serves the simulator, and its port may differ from the last one's."""
    global _url
    _url = url
    ModelSetting.objects.filter(workspace__in=copies, model__in=lineup.MODELS, base_url__endswith=MODEL_PATH).update(
        base_url=f"{url}/{MODEL_PATH}"
    )
    for path in LOOKUP_PATHS.values():
        Lookup.objects.filter(workspace__in=copies, kind=Lookup.Kind.URL, target__endswith=path).update(
            target=f"{url}/{path}"
        )


def connect(workspace: Workspace, agent: Agent) -> None:
    """Pawl itself does this, since the copy's owner may have no right to name an address."""
    if not _url:
        raise PawlError("The demo's simulator runs only under `pawl serve --demo`.")
    # A judge that was left unset would fall to PAWL_MODEL, and the demo would cost real money.
    is_judged = agent.judged or roles.setting_for(workspace, ModelRole.CHECK) is not None
    others = (lineup.JUDGES if is_judged else {}) | (lineup.EVOLVERS if agent.evolves else {})
    for role, model in {ModelRole.SOLVER: lineup.SOLVER, **others}.items():
        roles.configure(
            Access(workspace),
            role,
            model=model.name,
            base_url=f"{_url}/{MODEL_PATH}",
            api_key=key(),
            input_price=model.input_price,
            output_price=model.output_price,
            concurrency=16,
        )
    if any(task.facts for task in agent.tasks):
        for duty, path in LOOKUP_PATHS.items():
            lookups.configure(Access(workspace), duty, Lookup.Kind.URL, f"{_url}/{path}", key=key())
