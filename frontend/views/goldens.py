"""Goldens: what each demands, and how main does on it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from frontend import folder_panes, transcripts
from frontend.rule_forms import CaseForm, RulesForm
from frontend.views.common import numbers_in, paged, reporting, workspace_page
from judging import calibration, variation
from skills.repositories import contents_of
from traces import cases, effects, evals, goldens
from traces.models import Footprint, GoldenVersion
from workspaces.access import Access, Permission
from workspaces.rows import one
from workspaces.text import plural

_SKIPS_SHOWN = 10


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    retired = "retired" in request.GET
    if request.method == "POST":
        return _change_many(request, access, retired)
    versions = GoldenVersion.objects.filter(golden__workspace=access.workspace, is_current=True)
    page = paged(request, versions.filter(golden__retired=retired).select_related("golden").order_by("golden"))
    standings = calibration.standings(access.workspace)
    contents = contents_of(access.workspace)
    footprints = Footprint.objects.filter(trace__in=[version.trace_id for version in page])
    in_folder = {each.trace_id: len(each.work.files) + len(each.work.refs) for each in footprints}
    context = {
        "tab": "goldens",
        "page": page,
        "rows": [
            (
                v,
                standings.get(v.pk),
                len(effects.effects_of(v.cassette, contents.manifest)) + in_folder.get(v.trace_id, 0),
            )
            for v in page
        ],
        "retired": retired,
        "has_evals": bool(evals.paths_in(contents)),
        "retired_count": versions.filter(golden__retired=True).count(),
        "uncalibrated": sum(standing.reproducible is None for standing in standings.values()),
    }
    return TemplateResponse(request, "goldens/index.html", context)


@workspace_page
def golden(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    golden = one(access.workspace.goldens.all(), "golden", pk=id)
    version = golden.version
    rules = RulesForm(request.POST or None, version)
    if request.method == "POST":
        with reporting(request):
            goldens.revise(access, golden, rules=rules.rules(), name=request.POST.get("name", ""))
            messages.success(request, f"Saved, as version {golden.version.number}.")
            return redirect("golden", access.workspace.name, id)
    manifest = contents_of(access.workspace).manifest
    standing = calibration.standings(access.workspace).get(version.pk)
    context = {
        "tab": "goldens",
        "golden": golden,
        "version": version,
        "versions": golden.versions.select_related("user").defer("stored_cassette").order_by("-number"),
        "standing": standing,
        "varying": variation.of(version, standing),
        **folder_panes.of_trace(version.trace),
        "effects": effects.effects_of(version.cassette, manifest),
        "steps": transcripts.lay_out(version.trace.conversation, manifest),
        "rules": rules,
    }
    return TemplateResponse(request, "goldens/golden.html", context)


@workspace_page
def write(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.REVIEW)
    form = CaseForm(request.POST or None)
    if request.method == "POST":
        with reporting(request):
            golden = cases.write(access, form.turns(), form.rules(), results=form.results())
            return redirect("golden", access.workspace.name, golden.pk)
    return TemplateResponse(request, "goldens/write.html", {"tab": "goldens", "rules": form})


@require_POST
@workspace_page
def import_evals(request: HttpRequest, access: Access) -> HttpResponse:
    with reporting(request):
        made, skipped = cases.import_evals(access)
        messages.success(request, f"Imported {plural(len(made), 'new case')}.")
        for reason in skipped[:_SKIPS_SHOWN]:
            messages.warning(request, f"Skipped {reason}")
        if more := len(skipped[_SKIPS_SHOWN:]):
            messages.warning(request, f"And {more:,} more. The command pawl evals lists them all.")
    return redirect("goldens", access.workspace.name)


@require_POST
@workspace_page
def retire(request: HttpRequest, access: Access, id: int) -> HttpResponse:
    golden = one(access.workspace.goldens.all(), "golden", pk=id)
    goldens.revise(access, golden, retired="restore" not in request.POST)
    return redirect("golden", access.workspace.name, id)


@require_POST
@workspace_page
def calibrate(request: HttpRequest, access: Access) -> HttpResponse:
    chosen = numbers_in(request.POST, "golden")
    return redirect("job", access.workspace.name, calibration.start(access, chosen, afresh=bool(chosen)).pk)


def _change_many(request: HttpRequest, access: Access, are_retired: bool) -> HttpResponse:
    access.require(Permission.REVIEW)
    chosen = list(access.workspace.goldens.filter(pk__in=numbers_in(request.POST, "golden"), retired=are_retired))
    if not chosen:
        messages.error(request, "No golden was chosen. Select at least one.")
    elif "calibrate" in request.POST:
        job = calibration.start(access, [golden.pk for golden in chosen], afresh=True)
        return redirect("job", access.workspace.name, job.pk)
    else:
        for golden in chosen:
            goldens.revise(access, golden, retired=not are_retired)
        messages.success(request, f"{'Restored' if are_retired else 'Retired'} {plural(len(chosen), 'golden')}.")
    return redirect(request.get_full_path())
