"""The demo's routes: the simulator's OpenAI-compatible endpoint, and its one-click edits."""

import asyncio
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from frontend.views.common import workspace_page
from pawl.demo import seeding
from pawl.demo.agents import AGENTS, Scenario
from pawl.demo.simulator import Simulator
from runtime.dialects import openai
from skills import edits
from skills.files import decode
from skills.repositories import commit_of, file_at
from workspaces.access import Access
from workspaces.errors import Invalid, NotFound
from workspaces.text import parse_json

_THINKING_SECONDS = 0.15
_simulator = Simulator()


@login_not_required
@csrf_exempt
@require_POST
async def chat_completions(request: HttpRequest) -> HttpResponse:
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {seeding.key()}"):
        return JsonResponse(openai.write_error(401, "This is not the simulator's key."), status=401)
    try:
        asked = openai.read_request(parse_json(request.body))
    except Invalid as error:
        return JsonResponse(openai.write_error(400, str(error)), status=400)
    await asyncio.sleep(_THINKING_SECONDS)
    return JsonResponse(openai.write_reply(_simulator(asked), seeding.MODEL))


@require_POST
@workspace_page
def submit_scenario(request: HttpRequest, access: Access, key: str) -> HttpResponse:
    workspace = access.workspace
    scenario = next((scenario for scenario in _scenarios(workspace.name) if scenario.key == key), None)
    if scenario is None:
        raise NotFound(f"{workspace} has no scenario {key!r}.")
    main = commit_of(workspace)
    text = scenario.rewrite(decode(file_at(workspace, main, scenario.path).data) or "")
    edit = edits.submit_changes(access, {scenario.path: text}, base=main, title=scenario.title)
    return redirect("edit", workspace.name, edit.number)


def context(request: HttpRequest) -> dict[str, Any]:
    """Lets the overview offer the scenarios without the frontend knowing of the demo."""
    name = request.resolver_match.kwargs.get("name", "") if request.resolver_match else ""
    return {"scenarios": _scenarios(name)}


def _scenarios(workspace: str) -> tuple[Scenario, ...]:
    agent = (
        AGENTS.get(workspace.removeprefix(seeding.PREFIX)) if workspace.startswith(seeding.PREFIX) else None
    )
    return agent.scenarios if agent else ()


urlpatterns = [
    path(f"{seeding.PATH}/chat/completions", chat_completions),
    path("w/<name>/scenarios/<key>/", submit_scenario, name="scenario"),
]
