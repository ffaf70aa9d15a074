"""Background work, watched live."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from frontend.views.common import actor_of, page, paged, reporting, workspace_page
from runtime import job_lists, jobs, staffing
from runtime.models import Job
from traces import checkups
from workspaces.access import Access
from workspaces.rows import one


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    context = {"tab": "settings", "section": "jobs", **_board(request, access.workspace.jobs.all())}
    return TemplateResponse(request, "jobs/board.html" if _is_refresh(request) else "jobs/index.html", context)


@page
def everyones(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = {**_board(request, job_lists.everyones(actor)), "workers": staffing.workers(actor)}
    return render(request, "jobs/board.html" if _is_refresh(request) else "jobs/everyones.html", context)


@workspace_page
def job(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    job, name = _job(access, id), access.workspace.name
    children = job.children.all()
    context = {"job": job, "asked": children.count(), "finished": children.exclude(state__in=Job.OPEN).count()}
    if "live" in request.GET:
        return TemplateResponse(request, "jobs/progress.html", context)
    if "edit" in job.payload:
        return redirect("edit", name, job.payload["edit"])
    if "run" in job.payload:
        return redirect("run", name, job.payload["run"])
    if job.kind == checkups.KIND:
        return redirect("connect", name)
    trace = access.workspace.traces.filter(pk=job.result.get("trace")).values_list("pk", flat=True).first()
    if job.state == Job.State.DONE and trace and not job.result.get("warnings"):
        return redirect("trace", name, trace)
    return TemplateResponse(request, "jobs/job.html", {**context, "trace": trace})


@require_POST
@workspace_page
def cancel(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    jobs.cancel(access, _job(access, id))
    if request.POST.get("list") == "all":
        return redirect("all-jobs")
    return (
        redirect("jobs", access.workspace.name)
        if "list" in request.POST
        else redirect("job", access.workspace.name, id)
    )


@require_POST
@workspace_page
def retry(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    with reporting(request):
        id = jobs.retry(access, _job(access, id)).pk
    return redirect("job", access.workspace.name, id)


def _board(request: HttpRequest, among: QuerySet[Job]) -> dict[str, Any]:
    state = request.GET.get("state", "")
    listed = job_lists.started(among, state).defer("payload").order_by("-pk")
    return {
        "queues": staffing.queues(among),
        "states": job_lists.STATES,
        "state": state,
        "page": paged(request, listed),
    }


def _is_refresh(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def _job(access: Access, id: int) -> Job:
    return one(access.workspace.jobs.filter(parent=None), "job", pk=id)
