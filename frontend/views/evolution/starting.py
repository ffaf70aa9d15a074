"""The list of runs, and starting and steering one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from evolution import preflight, reports, runs, task_sets
from frontend.run_forms import RunForm
from frontend.views.common import paged, reporting, workspace_page
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound
from workspaces.rows import one

_TASK_SETS = 20


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    page = paged(request, runs.listed(access))
    rows = [(run, reports.sentence(run)) for run in page]
    context = {"tab": "runs", "page": page, "rows": rows, "task_sets": task_sets.listed(access)[:_TASK_SETS]}
    return TemplateResponse(request, "evolution/index.html", context)


@workspace_page
def new(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.PROPOSE)
    form = RunForm(access, request)
    if form.is_valid():
        with reporting(form):
            given, options = form.cleaned_data, preflight.read_options(form.options())
            try:
                run = preflight.prepare(access, given["kind"], form.task_set(), options, given["commit"])
            except NotFound as error:  # A commit or a metric that the form named.
                raise Invalid(str(error)) from None
            return redirect("run", access.workspace.name, run.pk)
    return TemplateResponse(request, "evolution/new.html", {"tab": "runs", "form": form})


@require_POST
@workspace_page
def act(request: HttpRequest, access: Access, id: int, verb: str) -> HttpResponse:
    run = one(runs.listed(access), "run", pk=id)
    if verb not in runs.ACTIONS:
        raise NotFound(f"A run can be told to {', '.join(runs.ACTIONS)}, and nothing else.")
    with reporting(request):
        runs.ACTIONS[verb](access, run)
        if verb == "adopt" and run.edit:
            return redirect("edit", access.workspace.name, run.edit.number)
    return redirect("run", access.workspace.name, run.pk)
