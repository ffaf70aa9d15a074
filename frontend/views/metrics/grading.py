"""Grading a file or traces, and the databases that queries are graded on."""

import shlex

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters

from frontend.views.common import paged, reporting, workspace_page
from frontend.views.metrics.common import metric_page, number_in
from metrics import connections, grading, output_files, versions
from metrics.models import Grade, Metric
from traces import store
from workspaces.access import Access, Permission
from workspaces.errors import Invalid
from workspaces.rows import one


class GradeForm(forms.Form):
    file = forms.FileField(
        label="Outputs",
        required=False,
        allow_empty_file=True,
        help_text="With no file, it grades the traces of this workspace.",
    )
    where = forms.CharField(label="Only traces with", required=False, help_text="Metadata, as in model=gpt-4o.")


class ConnectionForm(forms.Form):
    name = forms.CharField(help_text="What an output gives as context.database.")
    url = forms.CharField(
        label="URL",
        max_length=4000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="postgresql://USER:PASSWORD@HOST/NAME, or snowflake://. Use a role that can only read.",
    )


@metric_page
def grade(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.PROPOSE)
    version = versions.choose(access.workspace, metric.pk, number_in(request.GET, "version"))
    form = GradeForm(request.POST if request.method == "POST" else None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            if file := form.cleaned_data["file"]:
                job = grading.start_file(access, version, output_files.read_outputs(file.read(), labelled=False))
            else:
                job = grading.start_traces(
                    access, version, store.find(access.workspace, where=_words(form.cleaned_data["where"]))
                )
            return redirect("grades", access.workspace.name, job.pk)
    return TemplateResponse(request, "form.html", {"title": f"Grade with {version}", "form": form, "button": "Grade"})


@workspace_page
def grades(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    job = one(access.workspace.jobs.filter(kind=grading.KIND), "grading job", pk=id)
    verdict, rows = request.GET.get("verdict"), job.grades.order_by("pk")
    context = {
        "tab": "metrics",
        "job": job,
        "version": versions.of_workspace(access.workspace).get(pk=job.payload["version"]),
        "page": paged(request, rows.filter(verdict=verdict) if verdict in Grade.Verdict.values else rows),
        "verdict": verdict,
    }
    return TemplateResponse(
        request, "metrics/progress.html" if "live" in request.GET else "metrics/grades.html", context
    )


@sensitive_post_parameters("url")
@workspace_page
def databases(request: HttpRequest, access: Access) -> HttpResponse:
    if request.method == "POST":
        access.require(Permission.ADMINISTER)
    if "remove" in request.POST:
        connections.remove(access, request.POST["remove"])
        return redirect("databases", access.workspace.name)
    form = ConnectionForm(request.POST or None)
    if form.is_valid():
        with reporting(form):
            connections.add(access, **form.cleaned_data)
            return redirect("databases", access.workspace.name)
    context = {
        "tab": "settings",
        "section": "databases",
        "form": form if access.actor.is_instance_admin else None,
        "connections": access.workspace.connections.order_by("name"),
    }
    return TemplateResponse(request, "settings/databases.html", context)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise Invalid("The filter has a quote that is not closed.") from None
