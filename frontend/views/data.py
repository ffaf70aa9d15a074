"""A workspace's export, import and retention."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from frontend.views.common import actor_of, page, reporting, workspace_page
from operations import retention
from operations.archives import exports, imports
from workspaces.access import Access, Permission


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep a trace",
        required=False,
        min_value=1,
        max_value=retention.MOST_DAYS,
        help_text="Blank keeps them for ever. After a change, nothing is deleted for an hour.",
    )


class WorkspaceImportForm(forms.Form):
    file = forms.FileField(label="Export", help_text="A .pawl file that you trust: it may name addresses and commands.")
    name = forms.CharField(required=False, max_length=64, help_text="Blank keeps the name that it had.")


@workspace_page
def settings(request: HttpRequest, access: Access) -> HttpResponse:
    workspace = access.workspace
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "now" in request.POST:
        with reporting(request):
            return redirect("job", workspace.name, retention.start(access).pk)
        return redirect("data", workspace.name)
    days = retention.days_of(workspace)
    form = RetentionForm(request.POST if "days" in request.POST else None, initial={"days": days})
    if form.is_valid():
        retention.keep(access, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("data", workspace.name)
    context = {"tab": "settings", "section": "data", "form": form, "days": days}
    return TemplateResponse(request, "settings/data.html", context | {"expired": retention.expired(workspace)})


@require_POST
@workspace_page
def export(request: HttpRequest, access: Access) -> Any:
    return exports.download(access)


@page
def import_(request: HttpRequest) -> HttpResponse:
    imports.require_right(actor_of(request))
    form = WorkspaceImportForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            imported = imports.read(actor_of(request), **form.cleaned_data)
            for warning in imported.warnings:
                messages.warning(request, warning)
            return redirect("overview", imported.workspace.name)
    return render(request, "import_workspace.html", {"form": form})
