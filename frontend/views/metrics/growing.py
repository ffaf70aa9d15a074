"""The list of metrics, and each one's page: making it, evolving it, and reading it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from frontend import charts
from frontend.views.common import number_in, paged, reporting, workspace_page
from frontend.views.metrics.common import metric_page
from judging import live, metric_criterion
from metrics import curation, examples, inspection, loop, output_files, packs, runs, surveys, versions
from metrics.models import Metric, Round
from metrics.pool import Tier
from workspaces.access import Access, Permission
from workspaces.rows import one
from workspaces.text import storable

_SUGGESTED = 12
_COMMITS = 20


class NewMetricForm(forms.Form):
    pack = forms.ChoiceField(label="What it grades", widget=forms.RadioSelect)
    file = forms.FileField(
        label="Outputs",
        required=False,
        allow_empty_file=True,
        help_text="JSON Lines, CSV or xlsx with the columns id, task_id, input and output, and perhaps label. "
        "With no file, it learns from the traces of this workspace.",
    )
    name = forms.CharField(required=False, max_length=80)


class EvolveForm(forms.Form):
    seed = forms.IntegerField(initial=0)
    selection = forms.ChoiceField(choices=[("label_model", "A label model"), ("paper", "The paper's score")])
    naive = forms.BooleanField(label="Leave out the anchor guards", required=False)
    no_lifecycle = forms.BooleanField(label="Leave out the birth gate, shadow tier and retirement", required=False)
    use_model = forms.BooleanField(label="Let the proposer model write ops, which costs calls", required=False)


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    counted = access.workspace.metrics.annotate(outputs=Count("examples"), labels=Count("examples__label"))
    page = paged(request, counted.order_by("-pk"))
    newest = [(metric, metric.versions.last()) for metric in page]
    rows = [(metric, version, version and versions.audit(version)) for metric, version in newest]
    results = live.results(access.workspace)
    context = {
        "tab": "metrics",
        "page": page,
        "rows": rows,
        "use": metric_criterion.use_of(access.workspace),
        "results": results[:_COMMITS],
        "falls": [result for result in results if result.has_fallen],
    }
    return TemplateResponse(request, "metrics/index.html", context)


@workspace_page
def new(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.REVIEW)
    form = NewMetricForm(request.POST or None, request.FILES or None)
    offered = [(name, packs.load(name).summary if name in packs.NAMES else name) for name in packs.names()]
    form.fields["pack"].choices = offered  # type: ignore[attr-defined]
    if form.is_valid():
        with reporting(form):
            given = form.cleaned_data
            entries = output_files.read_outputs(given["file"].read()) if given["file"] else None
            metric = examples.create(access, given["pack"], entries, given["name"])
            return redirect("labelling" if runs.class_wanted(metric) else "metric", access.workspace.name, metric.pk)
    context = {"tab": "metrics", "form": form}
    return TemplateResponse(request, "metrics/new.html", context)


@metric_page
def metric(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    last_run = surveys.jobs_of(metric).filter(kind=runs.KIND).last()
    rounds = list(metric.rounds.filter(job=last_run).order_by("number")) if last_run else []
    audit = last_run.result.get("audit") if last_run else None
    context: dict[str, Any] = {"rounds": rounds, "audit": audit, "chart": _chart(rounds, audit)}
    if "live" in request.GET:
        return TemplateResponse(request, "metrics/progress.html", context)
    number, key = number_in(request.GET, "version"), storable(request.GET.get("output", ""))
    version = one(metric.versions.all(), "version", number=number) if number else metric.versions.last()
    unlocked = metric.examples.filter(locked=False).select_related("label")
    example = unlocked.filter(key=key).first() if key else None
    verdict = version and example and versions.verdict_on(version, example)
    use = metric_criterion.use_of(access.workspace)
    tallies = sorted(
        inspection.tallies(metric).items(), key=lambda row: (list(Tier).index(Tier(row[0].tier)), -row[0].worth)
    )
    context |= {
        "version": version,
        "versions": metric.versions.order_by("-number")[:50],
        "standing": version and versions.standing(versions.audit(version)),
        "tree": version and inspection.tree(version, example if verdict else None),
        "example": example,
        "verdict": verdict,
        "asked": key,
        "suggested": unlocked.exclude(label=None).order_by("position")[:_SUGGESTED],
        "tallies": [(op, tally) for op, tally in tallies if op.tier != Tier.RETIRED],
        "retired": [(op, tally) for op, tally in tallies if op.tier == Tier.RETIRED],
        "counts": metric.examples.aggregate(
            outputs=Count("pk"),
            dev=Count("label", filter=Q(locked=False)),
            audited=Count("label", filter=Q(locked=True)),
            hidden=Count("pk", filter=Q(locked=True)),
        ),
        "uses": [("gate", "In the gate", use.gate), ("live", "On live traces", use.live)],
        "comparing": [name for name, op in version.ops.items() if op.spec.reads_siblings] if version else [],
        "wanted": runs.class_wanted(metric),
        "form": EvolveForm(initial={"use_model": runs.has_proposer(access.workspace)}),
    }
    return TemplateResponse(request, "metrics/metric.html", context)


@require_POST
@metric_page
def evolve(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.REVIEW)
    form = EvolveForm(request.POST)
    with reporting(request):
        if "seed" not in request.POST:
            runs.start(access, metric, loop.Options())
        elif form.is_valid():
            given = form.cleaned_data
            use_model, lifecycle = given.pop("use_model"), not given.pop("no_lifecycle")
            runs.start(access, metric, loop.Options(lifecycle=lifecycle, **given), use_model)
        else:
            messages.error(request, "The seed must be a whole number, and the selection one of those offered.")
    return redirect("metric", access.workspace.name, metric.pk)


@require_POST
@metric_page
def rewrite(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    with reporting(request):
        version = curation.rewrite(access, metric, request.POST.get("expression", ""))
        messages.success(request, f"Saved as version {version.number}.")
    return redirect("metric", access.workspace.name, metric.pk)


@require_POST
@metric_page
def use(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    access.require(Permission.ADMINISTER)
    version = versions.choose(access.workspace, metric.pk, number_in(request.POST, "version"))
    if "stop" in request.POST:
        metric_criterion.pin(access, request.POST["stop"], None)
    else:
        metric_criterion.pin(access, request.POST.get("use", ""), version)
    return redirect(f"{reverse('metric', args=[access.workspace.name, metric.pk])}?version={version.number}")


@metric_page
def difference(request: HttpRequest, access: Access, metric: Metric) -> HttpResponse:
    newer = number_in(request.GET, "new") or metric.versions.count()
    older = number_in(request.GET, "old") or max(newer - 1, 1)
    old, new = (one(metric.versions.all(), "version", number=number) for number in (older, newer))
    context = {
        "old": old,
        "new": new,
        "sides": [
            (version, inspection.tree(version), versions.standing(versions.audit(version))) for version in (old, new)
        ],
        "difference": versions.compare(old, new),
        "numbers": metric.versions.order_by("number").values_list("number", flat=True),
    }
    return TemplateResponse(request, "metrics/difference.html", context)


def _chart(rounds: list[Round], audit: dict[str, float] | None) -> charts.Chart | None:
    """The run's audit is of its last round. The labels that it learns from give no fair interval."""
    if not rounds:
        return None
    on_locked = "On locked labels"
    lines = {
        "On the labels it learns from": [(each.number, each.dev) for each in rounds],
        on_locked: [(each.number, each.locked) for each in rounds if each.locked is not None],
    }
    intervals = {(on_locked, rounds[-1].number): (audit["low"], audit["high"])} if audit else None
    return charts.shares(lines, "Round", "Balanced agreement", intervals=intervals)
