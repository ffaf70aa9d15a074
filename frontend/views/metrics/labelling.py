"""The labelling queue, files of outputs and labels, and rulings on single traces."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from frontend.views.common import number_in, reporting, workspace_page
from frontend.views.metrics.common import metric_page
from metrics import examples, labels, output_files, runs
from metrics.models import Example, Label, Metric
from metrics.output_files import Opinion
from workspaces.access import Access, Permission
from workspaces.errors import Invalid
from workspaces.rows import one
from workspaces.text import plural

ENOUGH = 10
_MOST_SKIPPED = 200


@metric_page
def queue(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.REVIEW)
    auditing, chosen = "audit" in request.GET, number_in(request.GET, "example")
    skipped = request.GET.getlist("skip")[-_MOST_SKIPPED:]
    if request.method == "POST":
        labels.give(access, one(metric.examples.all(), "example", pk=chosen or 0), _opinion(request))
        query = request.GET.copy()
        if request.POST.get("label"):  # Otherwise it was taken back, and the same output is shown again.
            del query["example"]
        return redirect(f"{request.path}?{query.urlencode()}")
    example: Example | None
    if chosen:
        example = one(metric.examples.filter(locked=auditing), "example", pk=chosen)
    else:
        waiting = labels.queue(metric, len(skipped) + 1, auditing=auditing)
        example = next((each for each in waiting if str(each.pk) not in skipped), None)
    given = Label.objects.filter(example__metric=metric, example__locked=auditing)
    context = {
        "example": example,
        "auditing": auditing,
        "skipped": [*skipped, example.pk] if example else skipped,
        "passes": given.filter(passing__gt=0.5).count(),
        "fails": given.filter(passing__lt=0.5).count(),
        "enough": ENOUGH,
        "wanted": "" if auditing else runs.class_wanted(metric),
        "previous": given.filter(user=access.actor.user, source=Label.Source.PERSON).order_by("given_at").last(),
    }
    return TemplateResponse(request, "metrics/labelling.html", context)


@require_POST
@metric_page
def upload(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.REVIEW)
    with reporting(request):
        if "file" not in request.FILES:
            raise Invalid("Choose a file.")
        data = request.FILES["file"].read()  # type: ignore[union-attr]
        if "labels" in request.POST:
            messages.success(request, f"Stored {plural(labels.take_file(access, metric, data), 'label')}.")
        else:
            added = examples.add(access, metric, output_files.read_outputs(data))
            messages.success(request, f"Added {plural(added, 'output')}.")
    return redirect("metric", access.workspace.name, metric.pk)


@require_POST
@workspace_page
def rule(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    access.require(Permission.REVIEW)
    opinion = _opinion(request)
    labels.rule_on(access, one(access.workspace.traces.all(), "trace", pk=id), opinion)
    messages.success(
        request, "Metrics that learn from traces will take this label." if opinion else "The label is gone."
    )
    back = request.POST.get("next", "")
    if back.startswith("/") and url_has_allowed_host_and_scheme(back, None):
        return redirect(back)
    return redirect(reverse("trace", args=[access.workspace.name, id]))


def _opinion(request: HttpRequest) -> Opinion | None:
    label = request.POST.get("label")
    return Opinion(output_files.passing_of(label), request.POST.get("reason", "")) if label else None
