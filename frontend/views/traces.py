"""Getting traces in, reading them, and blessing them."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from frontend import folder_panes, transcripts
from frontend.paging import COUNTED
from frontend.rule_forms import RulesForm
from frontend.trace_filters import TraceFilters
from frontend.views.common import numbers_in, paged, reporting, workspace_page
from skills.repositories import contents_of
from traces import cases, conversation, effects, goldens, importing, recording, search, store
from traces.folders import footprints, snapshots
from traces.folders.staging import Scene
from traces.models import Golden
from workspaces.access import Access, Permission
from workspaces.errors import Invalid
from workspaces.rows import one
from workspaces.text import plural

_WARNINGS_SHOWN = 3
_MATCHES_COUNTED = 1_000  # A match costs more to find than a row does to count.


class ManyFilesInput(forms.FileInput):
    allow_multiple_selected = True


class ManyFilesField(forms.FileField):
    widget = ManyFilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class ImportForm(forms.Form):
    uploads = ManyFilesField(
        label="Files",
        allow_empty_file=True,
        help_text="OpenAI, OpenTelemetry GenAI, OpenInference, Langfuse, ATIF, Claude Code, Hermes or OpenClaw, as "
        "JSON, JSON Lines or OTLP protobuf, gzipped or not. Pawl finds the format.",
    )
    bless = forms.BooleanField(label="Bless them all", required=False)


class RecordForm(forms.Form):
    input = forms.CharField(label="The user's message", widget=forms.Textarea({"rows": 5}))
    folder = forms.Field(
        label="Starting folder",
        required=False,
        widget=forms.FileInput({"webkitdirectory": True}),
        help_text="The agent works on a copy. A browser sends no links, empty folders or modes; an archive keeps them.",
    )
    archive = forms.FileField(
        label="Or a zip or tar file of it", required=False, help_text="Secrets and ignored files are not stored."
    )
    setup = forms.CharField(label="Set-up command", required=False, help_text="Runs in the folder before the agent.")
    check = forms.CharField(label="Check command", required=False, help_text="Runs after it: the tests, say.")


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    filters = TraceFilters(request.GET)
    filtered = any(request.GET.get(name) for name in filters.fields)
    listed = filters.traces(access.workspace).only("workspace", "title", "message_count", "call_count", "created_at")
    page = paged(request, listed.prefetch_related("tags").order_by("-pk"), _MATCHES_COUNTED if filtered else COUNTED)
    ids = [trace.pk for trace in page]
    blessed = goldens.current_versions(access.workspace).filter(golden__trace__in=ids)
    marks = {pk: "golden" if good else "never again" for pk, good in blessed.values_list("golden__trace", "exemplary")}
    excerpts = search.excerpts(ids, filters.wanted()["search"])
    context = {
        "tab": "traces",
        "page": page,
        "rows": [(trace, marks.get(trace.pk), excerpts.get(trace.pk)) for trace in page],
        "filters": filters,
        "filtered": filtered,
        "rules": RulesForm(),
    }
    return TemplateResponse(request, "traces/index.html", context)


@workspace_page
def trace(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    trace = one(access.workspace.traces.all(), "trace", pk=id)
    rules, neighbours = RulesForm(request.POST or None), _neighbours(request, access, id)
    if request.method == "POST":
        with reporting(request):
            if "never_again" in request.POST:
                cases.from_failure(access, trace, rules.rules())
                messages.success(request, "Saved. A verdict will say when an edit fixes it, and guard it from then on.")
            else:
                goldens.bless(access, store.find(access.workspace).filter(pk=id), rules.rules())
                messages.success(request, "Blessed. Edits are now replayed against this trace.")
            if request.GET.get("blessed") == "no" and "next" in neighbours:  # Someone is working through that list.
                return redirect(neighbours["next"])
            return redirect("golden", access.workspace.name, Golden.objects.get(trace=trace).pk)
    manifest = contents_of(access.workspace).manifest
    context = {
        "tab": "traces",
        "trace": trace,
        "golden": Golden.objects.filter(trace=trace, retired=False).first(),
        "steps": transcripts.lay_out(trace.conversation, manifest),
        "effects": effects.effects_of(conversation.calls_in(trace.conversation), manifest),
        "metadata": [
            (key, value if isinstance(value, str) else json.dumps(value)) for key, value in trace.metadata.items()
        ],
        "rules": rules,
        "neighbours": neighbours,
        "unreplayable": footprints.obstacle(trace, manifest),
        **folder_panes.of_trace(trace),
    }
    return TemplateResponse(request, "traces/trace.html", context)


@require_POST
@workspace_page
def bless_many(request: HttpRequest, access: Access) -> HttpResponse:
    with reporting(request):
        filters = TraceFilters(request.GET)
        if not filters.is_valid():  # Or a mistyped date would bless more than was meant.
            raise Invalid("A filter cannot be read, so nothing was blessed. Mend it first.")
        chosen = filters.traces(access.workspace)
        if "all" not in request.POST:
            chosen = chosen.filter(pk__in=numbers_in(request.POST, "trace"))
        blessing = goldens.bless(access, chosen, RulesForm(request.POST).rules())
        messages.success(request, f"Blessed {plural(len(blessing.goldens), 'trace')}.")
        warnings = [f"Trace {trace.pk} was not blessed. {reason}" for trace, reason in blessing.refused]
        warnings += [f"Trace {g.trace_id}: {warning}" for g in blessing.goldens for warning in g.version.warnings]
        for warning in warnings[:_WARNINGS_SHOWN]:
            messages.warning(request, warning)
        if more := len(warnings[_WARNINGS_SHOWN:]):
            messages.warning(request, f"And {plural(more, 'more warning')}. Each golden's page shows its own.")
    back = "suggestions" if "suggested" in request.POST else "traces"
    return redirect(reverse(back, args=[access.workspace.name], query=request.GET))


@workspace_page
def import_(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.CAPTURE)
    form = ImportForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            job = importing.start(access, form.cleaned_data["uploads"], bless=form.cleaned_data["bless"])
            return redirect("job", access.workspace.name, job.pk)
    context = {"form": form, "title": "Import traces", "button": "Import"}
    return TemplateResponse(request, "form.html", {"tab": "traces", **context})


@workspace_page
def record(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.PROPOSE)
    form = RecordForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            given = form.cleaned_data
            start = given["archive"] and snapshots.store_archive(access, given["archive"], given["archive"].name)
            scene = Scene(start, given["setup"], given["check"])
            job = recording.start(access, given["input"].replace("\r\n", "\n"), scene=scene)
            return redirect("job", access.workspace.name, job.pk)
    intro = "The agent runs once, as it is on main. Tools that are not connected answer as they did in goldens."
    context = {"form": form, "title": "Run a task", "intro": intro, "button": "Run"}
    return TemplateResponse(request, "folders/record.html", {"tab": "traces", **context})


def _neighbours(request: HttpRequest, access: Access, id: int) -> dict[str, str]:
    """The pages of the traces before and after this one, in the list that led to it."""
    ids = TraceFilters(request.GET).traces(access.workspace).values_list("pk", flat=True)
    found = {
        "previous": ids.filter(pk__gt=id).order_by("pk").first(),
        "next": ids.filter(pk__lt=id).order_by("pk").last(),
    }
    name = access.workspace.name
    return {side: reverse("trace", args=[name, pk], query=request.GET) for side, pk in found.items() if pk}
