"""The detector inspector."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from frontend.spec_forms import SpecForm, TrialForm
from frontend.views.common import reporting
from frontend.views.metrics.common import metric_page
from metrics import curation, inspection, packs, trials
from metrics.models import Metric
from metrics.ops import Spec
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound
from workspaces.rows import one

_SHOWN = 15
_VERBS: dict[str, Any] = {
    "pin": curation.pin,
    "unpin": lambda access, op: curation.pin(access, op, pinned=False),
    "retire": curation.retire,
    "revive": curation.revive,
}


@metric_page
def op(request: HttpRequest, access: Access, metric: Metric, op: str) -> HttpResponse:
    found = inspection.op_named(metric, op)
    form = SpecForm(type(found.version.spec), request.POST or None, found.version.definition)
    if request.method == "POST":
        access.require(Permission.REVIEW)
        with reporting(request):
            if verb := _VERBS.get(request.POST.get("verb", "")):
                verb(access, found)
                return redirect("op", access.workspace.name, metric.pk, op)
            curation.edit(access, found, form.definition())
            messages.success(request, f"{op} is at version {found.version.number}.")
            return redirect("op", access.workspace.name, metric.pk, op)
    events = list(found.events.order_by("-pk"))
    newest = metric.versions.last()
    context = {
        "op": found,
        "tally": inspection.tallies(metric)[found],
        "in_use": newest and op in newest.ops,
        "form": SpecForm(form.kind, None, found.version.definition) if "verb" in request.POST else form,
        "trial": TrialForm(),
        "events": events,
        "parents": metric.examples.filter(key__in=events[-1].parents[:_SHOWN] if events else []).select_related(
            "label"
        ),
        "firings": inspection.firings(found, _SHOWN),
        "broken": inspection.firings(found, 3, flagged=True),
    }
    return TemplateResponse(request, "metrics/op.html", context)


@metric_page
def new(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.REVIEW)
    form = SpecForm(_kind(metric, request.GET.get("kind", "phrases")), request.POST or None)
    if request.method == "POST":
        with reporting(request):
            return redirect(
                "op", access.workspace.name, metric.pk, curation.add(access, metric, form.definition()).name
            )
    context = {"form": form, "trial": TrialForm(), "kinds": packs.kinds_of(packs.load(metric.pack))}
    return TemplateResponse(request, "metrics/new_op.html", context)


@require_POST
@metric_page
def trial(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    """Try the definition as it stands in its form, saved or not."""
    access.require(Permission.REVIEW)
    try:
        definition = SpecForm(_kind(metric, request.POST.get("kind", "")), request.POST).definition()
        context: dict[str, Any] = {"trial": trials.start(access, metric, definition, TrialForm(request.POST).pasted())}
    except Invalid as error:
        context = {"problem": str(error)}
    return TemplateResponse(request, "metrics/trial.html", context)


@metric_page
def trial_result(request: HttpRequest, access: Access, metric: Metric, id: int) -> HttpResponse:
    job = one(access.workspace.jobs.filter(kind=trials.KIND), "trial", pk=id)
    return TemplateResponse(request, "metrics/trial.html", {"trial": job, "problem": job.error})


def _kind(metric: Metric, name: str) -> type[Spec]:
    if kind := packs.kinds_of(packs.load(metric.pack)).get(name):
        return kind
    raise NotFound(f"The {metric.pack} pack has no kind of op named {name!r}.")
