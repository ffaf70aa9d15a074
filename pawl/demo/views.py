"""The demo's part in the pages: the landing page's cards, and each copy's one-click edits."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST

from evolution import runs
from frontend.views.common import actor_of, page, reporting, workspace_page
from pawl.demo import agents, api, copies, endpoints, learners
from pawl.demo.agents import Agent, Scenario
from skills import edits
from skills.encodings import decode
from skills.repositories import commit_of, file_at
from workspaces.access import Access
from workspaces.errors import NotFound
from workspaces.rows import one
from workspaces.text import storable


@dataclass(frozen=True)
class Card:
    agent: Agent
    copy: Access | None


@require_POST
@page
def try_agent(request: HttpRequest, agent: str) -> HttpResponse:
    chosen = agents.named(agent)
    return _submit(copies.obtain(actor_of(request), chosen), chosen.scenarios[0])


@require_POST
@page
def open_copy(request: HttpRequest, agent: str) -> HttpResponse:
    return redirect("overview", copies.obtain(actor_of(request), agents.named(agent)).workspace.name)


@require_POST
@page
def reset_copy(request: HttpRequest, agent: str) -> HttpResponse:
    access = copies.reset(actor_of(request), agents.named(agent))
    messages.success(request, f"{access.workspace} is as it first was.")
    return redirect("home")


@require_POST
@workspace_page
def submit_scenario(request: HttpRequest, access: Access, key: str) -> HttpResponse:
    agent = _agent_of(access.workspace.name)
    if agent is None:
        raise NotFound(f"{access.workspace} is not one of the demo's workspaces.")
    return _submit(access, agent.scenario(key))


@require_POST
@page
def evolve(request: HttpRequest, agent: str) -> HttpResponse:
    learner = learners.named(agent)
    run = learner.start(copies.reset(actor_of(request), learner.agent))
    return redirect("run", run.workspace.name, run.pk)


@require_POST
@workspace_page
def label(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    if _mark_of(access.workspace.name) not in learners.LEARNERS:
        raise NotFound(f"{access.workspace} is not one of the demo's workspaces.")
    with reporting(request):
        learners.label_doubted(access, one(runs.listed(access), "run", pk=id))
    return redirect("run", access.workspace.name, id)


def context(request: HttpRequest) -> dict[str, Any]:
    """Lets the landing page and the overview offer the demo without the frontend knowing of it."""
    match = request.resolver_match
    if match is None or not request.user.is_authenticated:
        return {}
    if match.url_name == "home":
        actor = actor_of(request)
        cards = [Card(agent, copies.find(actor, agent)) for agent in agents.AGENTS.values()]
        return {"demo_cards": cards, "demo_learners": learners.LEARNERS.values()}
    if match.url_name == "run":
        return {"demo_labels": lambda: _mark_of(match.kwargs["name"]) in learners.LEARNERS}
    if match.url_name == "overview" and (agent := _agent_of(match.kwargs["name"])):
        return {"scenarios": agent.scenarios}
    return {}


def _agent_of(workspace: str) -> Agent | None:
    return agents.AGENTS.get(_mark_of(workspace))


def _mark_of(workspace: str) -> str:
    mark = copies.marks().filter(workspace__name__iexact=storable(workspace)).first()
    return mark.detail if mark else ""


def _submit(access: Access, scenario: Scenario) -> HttpResponse:
    workspace = access.workspace
    main = commit_of(workspace)
    text = scenario.rewrite(decode(file_at(workspace, main, scenario.path).data) or "")
    edit = edits.submit_changes(access, {scenario.path: text}, base=main, title=scenario.title)
    return redirect("edit", workspace.name, edit.number)


urlpatterns = [
    *endpoints.urlpatterns,
    *api.urlpatterns,
    path("demo/<agent>/try/", try_agent, name="demo-try"),
    path("demo/<agent>/open/", open_copy, name="demo-open"),
    path("demo/<agent>/reset/", reset_copy, name="demo-reset"),
    path("demo/<agent>/evolve/", evolve, name="demo-evolve"),
    path("w/<name>/runs/<int:id>/labels/simulate/", label, name="demo-label"),
    path("w/<name>/scenarios/<key>/", submit_scenario, name="scenario"),
]
