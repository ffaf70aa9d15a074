"""A workspace's models, gate and budget, and its two logs."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.forms import BudgetForm, GateForm, ModelSettingForm
from frontend.views.common import paged, reporting, workspace_page
from judging import judges, patrols, policy, review
from runtime import ledger as books
from runtime import roles
from runtime.models import ModelRole
from traces import goldens
from workspaces.access import Access, Permission

_DUTIES = {
    ModelRole.SOLVER: "Plays the agent, in replays and when you run a task.",
    ModelRole.PROPOSER: "Writes a run's candidate edits, and new ops for a metric.",
    ModelRole.SCREEN: "The cheapest judge. It can pass an answer, never fail one.",
    ModelRole.CHECK: "The middle judge. It also plays the user, where that is turned on.",
    ModelRole.ADJUDICATE: "The best judge. It audits the others, rules on drift and writes summaries.",
    ModelRole.AUDIT: "Checks that a run is not gaming its metric.",
}


@workspace_page
def models(request: HttpRequest, access: Access) -> HttpResponse:
    rows = [(role, _DUTIES[role], roles.setting_for(access.workspace, role)) for role in ModelRole]
    return _section(request, "models", rows=rows, trust=judges.standing_of(access.workspace))


@sensitive_post_parameters("api_key")
@workspace_page
def model(request: HttpRequest, access: Access, role: str) -> HttpResponse:
    access.require(Permission.ADMINISTER)
    roles.check_role(role)
    name = access.workspace.name
    if "clear" in request.POST:
        roles.clear(access, role)
        return redirect("models", name)
    if "test_only" in request.POST:
        return redirect("job", name, roles.start_test(access, role).pk)
    stored = access.workspace.model_settings.filter(role=role, in_use=True).first()
    has_goldens = goldens.current_versions(access.workspace).exists()
    can_judge = role == ModelRole.SOLVER and has_goldens and roles.setting_for(access.workspace, role) is not None
    form = ModelSettingForm(request.POST or None, instance=stored)
    if form.is_valid():
        with reporting(form):
            given = dict(form.cleaned_data)
            key, forget = given.pop("api_key"), given.pop("forget_key")
            given["api_key"] = key or ("" if forget else None)
            if "judge" in request.POST and can_judge:
                return redirect("edit", name, review.change_model(access, **given).number)
            roles.configure(access, role, **given)
            if "test" in request.POST:
                return redirect("job", name, roles.start_test(access, role).pk)
            messages.success(request, f"The {role} model is saved.")
            return redirect("models", name)
    context = {
        "tab": "settings",
        "section": "models",
        "form": form,
        "role": role,
        "stored": stored,
        "can_judge": can_judge,
    }
    return TemplateResponse(request, "settings/model.html", context)


@workspace_page
def gate(request: HttpRequest, access: Access) -> HttpResponse:
    checks = GateForm(request.POST or None, instance=policy.setting_of(access.workspace))
    budget = BudgetForm(request.POST or None, instance=books.budget_of(access.workspace))
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if checks.is_valid() and budget.is_valid():
        if checks.has_changed():
            policy.configure(access, **checks.cleaned_data)
        if budget.has_changed():
            books.set_budget(access, **budget.cleaned_data)
        messages.success(request, "Saved. It applies from the next edit.")
        return redirect("gate", access.workspace.name)
    return _section(request, "gate", checks=checks, budget=budget, patrols=patrols.outlook(access.workspace))


@workspace_page
def ledger(request: HttpRequest, access: Access) -> HttpResponse:
    calls = access.workspace.model_calls.order_by("-pk")
    return _section(request, "ledger", page=paged(request, calls), budget=books.budget_of(access.workspace))


@workspace_page
def audit(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.ADMINISTER)
    return _section(request, "audit", page=paged(request, access.workspace.audit_entries.order_by("-pk")))


def _section(request: HttpRequest, section: str, **context: Any) -> HttpResponse:
    return TemplateResponse(request, f"settings/{section}.html", {"tab": "settings", "section": section, **context})
