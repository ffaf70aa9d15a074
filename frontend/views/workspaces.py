"""What needs a person across workspaces, making one, and a workspace's overview."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse

from frontend import paging, trend_charts
from frontend.views.common import actor_of, page, reporting, workspace_page
from judging import alarms, calibration, live_falls, reports, trends
from operations import attention
from runtime import ledger, roles
from runtime.models import Lookup, ModelRole
from skills.archives import read_archive
from skills.files import File
from skills.intake import Loaded
from skills.repositories import commit_of, contents_of, create_workspace
from traces import goldens, store
from workspaces.access import Access

_PERIODS = ("7", "30", "90")
_BLANK = Loaded({"prompts/system.md": File(b"You are a helpful assistant.\n")})


class WorkspaceForm(forms.Form):
    name = forms.CharField(help_text="Letters, digits, dots and hyphens.")
    archive = forms.FileField(
        required=False,
        help_text="A zip or tar file of the agent's folder, or just of its skills. With none, you write them here.",
    )


@page
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "home.html", {"survey": attention.survey(actor_of(request))})


@page
def new(request: HttpRequest) -> HttpResponse:
    form = WorkspaceForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            archive = form.cleaned_data["archive"]
            loaded = read_archive(archive) if archive else _BLANK
            access = create_workspace(actor_of(request), form.cleaned_data["name"], loaded.files)
            for warning in loaded.warnings:
                messages.warning(request, warning)
            return redirect("overview", access.workspace.name)
    return render(request, "new_workspace.html", {"form": form})


@workspace_page
def overview(request: HttpRequest, access: Access) -> HttpResponse:
    workspace = access.workspace
    main = commit_of(workspace)
    contents = contents_of(workspace, main)
    standings = calibration.standings(workspace)
    blessed = goldens.current_versions(workspace).filter(exemplary=True).values_list("pk", flat=True)
    period = request.GET["days"] if request.GET.get("days") in _PERIODS else "30"
    days = trends.by_day(workspace, int(period))
    solver, trace_count = roles.setting_for(workspace, ModelRole.SOLVER), paging.count(store.find(workspace))
    edits = list(reports.edits_of(workspace).order_by("-pk")[:8])
    first_steps = {
        "model": bool(solver or contents.manifest.agent.command),
        "traces": trace_count != "0" or bool(standings),
        "goldens": bool(standings),
        "edit": bool(edits),
    }
    context = {
        "tab": "overview",
        "main": main,
        "contents": contents,
        "solver": solver,
        "first_steps": first_steps,
        "next_step": next((step for step, done in first_steps.items() if not done), None),
        "trace_count": trace_count,
        "golden_count": len(standings),
        "unreproduced": sum(standings[version].reproducible is False for version in blessed if version in standings),
        "has_live_tools": workspace.lookups.filter(duty=Lookup.Duty.TOOLS).exists(),
        "falls": live_falls.standing().filter(edit__workspace=workspace),
        "alarms": list(alarms.standing(workspace)),
        "budget": ledger.budget_of(workspace),
        "edits": edits,
        "periods": _PERIODS,
        "period": period,
        "days": days,
        "panels": trend_charts.panels(days),
        "simulated_days": any(day.simulated for day in days),
    }
    return TemplateResponse(request, "overview.html", context)
