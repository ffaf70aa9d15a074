"""A workspace's models, gate and budget, and its two logs."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import paged, reporting, workspace_page
from judging import judges, patrols, policy, review
from judging.models import GateSetting
from runtime import ledger as books
from runtime import roles
from runtime.models import Budget, ModelRole, ModelSetting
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


class ModelSettingForm(forms.ModelForm):
    api_key = forms.CharField(
        label="Key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. For Bedrock, an API key or KEY_ID:SECRET.",
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)

    class Meta:
        model = ModelSetting
        fields = roles.FIELDS
        labels = {
            "base_url": "Base URL",
            "timeout": "Time-out, in seconds",
            "concurrency": "Calls at once",
            "requests_per_minute": "Requests a minute",
        }
        help_texts = {
            "base_url": "Blank for the provider's own. A local server looks like http://localhost:11434/v1.",
            "region": "Bedrock only.",
            "requests_per_minute": "Across all workers. Blank for no limit.",
            "cache_read_price": "Blank means the input price.",
            "cache_write_price": "Blank means the input price.",
        }


class BudgetForm(forms.ModelForm):
    class Meta:
        model = Budget
        fields = ["monthly_dollars", "monthly_tokens", "edit_dollars"]
        labels = {
            "monthly_dollars": "Dollars a month",
            "monthly_tokens": "Tokens a month",
            "edit_dollars": "Dollars an edit",
        }
        help_texts = dict.fromkeys(fields, "Blank for no limit.")


class GateForm(forms.ModelForm):
    class Meta:
        model = GateSetting
        fields = policy.FIELDS
        labels = {
            "replay_budget": "Most replays for one edit",
            "token_growth": "Most growth in the agent's tokens, in percent",
            "turn_growth": "Most growth in the agent's model calls, in percent",
            "play_user": "Let a model play the user",
            "patrol_hours": "Replay unchanged main every so many hours",
        }
        help_texts = {
            "thoroughness": "Standard finds a golden that breaks, and an overall fall. Thorough also finds one "
            "that fails half the time, for several times the replays.",
            "replay_budget": "Blank lets it follow the number of goldens. An edit that runs out is held.",
            "token_growth": "An edit that goes past it is held. Blank for no limit.",
            "turn_growth": "An edit that goes past it is held. Blank for no limit.",
            "play_user": "When the built-in agent asks something that the recording does not answer.",
            "patrol_hours": "Tells a changed model or world from a changed skill. Blank for never.",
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
