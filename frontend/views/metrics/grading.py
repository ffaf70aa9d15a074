"""Grading a file or traces."""

import shlex

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from frontend.views.common import number_in, paged, reporting, workspace_page
from frontend.views.metrics.common import metric_page
from metrics import grading, output_files, versions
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


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise Invalid("The filter has a quote that is not closed.") from None
