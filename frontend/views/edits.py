"""The review queue, and an edit's verdict."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from frontend import folder_panes, partings, transcripts
from frontend.views.common import paged, reporting, workspace_page
from frontend.views.review import told_of
from judging import costs, culprits, drift, reports, review
from judging.models import Replay, Verdict
from skills import comments, edits, snapshots
from skills.archives import read_archive
from skills.models import Edit
from skills.repositories import commit_of
from traces import conversation, effects
from workspaces.access import Access, Permission
from workspaces.errors import NotFound
from workspaces.rows import one


class UploadEditForm(forms.Form):
    archive = forms.FileField(help_text="A zip or tar file of the whole workspace, as it should be.")
    title = forms.CharField(label="What is this edit for?", required=False)
    dry_run = forms.BooleanField(label="Dry run: judge it, and do not act", required=False)


@workspace_page
def queue(request: HttpRequest, access: Access) -> HttpResponse:
    held = reports.edits_of(access.workspace).filter(state=Edit.State.HELD).order_by("pk")
    return TemplateResponse(request, "edits/queue.html", {"tab": "review", "page": paged(request, held)})


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    every = reports.edits_of(access.workspace).order_by("-pk")
    return TemplateResponse(request, "edits/index.html", {"tab": "edits", "page": paged(request, every)})


@workspace_page
def upload(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Permission.PROPOSE)
    form = UploadEditForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with reporting(form):
            given = dict(form.cleaned_data)
            edit = edits.submit(access, read_archive(given.pop("archive")).files, **given)
            return redirect("edit", access.workspace.name, edit.number)
    context = {"tab": "edits", "form": form, "title": "Upload an edit", "button": "Submit edit"}
    return TemplateResponse(request, "form.html", context)


@workspace_page
def edit(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    edit = one(access.workspace.edits.all(), "edit", number=number)
    # The job is read before the replays, so that the socket starts from an event that this page has seen.
    verdict = edit.verdicts.select_related("job").latest()
    rows = reports.goldens_of(verdict)
    asked = [replay for row in rows for replay in (*row.old, *row.new)]
    context = {
        "edit": edit,
        "verdict": verdict,
        "rows": rows,
        "judging": edit.state == Edit.State.JUDGING,
        "asked": len(asked),
        "finished": sum(replay.outcome != Replay.Outcome.PENDING for replay in asked),
    }
    if "live" in request.GET:
        return TemplateResponse(request, "edits/replays.html", context)
    context |= {
        "tab": "review" if edit.state == Edit.State.HELD else "edits",
        "diffs": edits.diff_of(edit),
        "counts": reports.counts_of(edit),
        "panel": costs.panel(edit),
        "culprit": verdict.culprit and culprits.diff_of(verdict),
        "suggested": reports.suggestions(verdict),
        "drifts": drift.of_verdict(verdict),
        "actions": edit.actions.filter(done=True),
        "main_moved": edit.state == Edit.State.HELD and verdict.main != commit_of(access.workspace),
        "comments": edit.comments.all(),
        "longest_comment": comments.CHARACTERS,
        **_neighbours(edit),
    }
    return TemplateResponse(request, "edits/edit.html", context)


@workspace_page
def side_by_side(request: HttpRequest, access: Access, number: int, version: int) -> HttpResponse:
    """One golden's runs, old beside new. `?old=` and `?new=` choose which, and `?whole` folds nothing."""
    edit = one(access.workspace.edits.all(), "edit", number=number)
    verdict = edit.verdicts.latest()
    row = next(iter(reports.goldens_of(verdict, only=version)), None)
    if row is None:
        raise NotFound("That golden is not part of this edit's latest verdict. Choose one from the edit's page.")
    ran = {str(replay.pk): replay for replay in (*row.old, *row.new) if replay.rollout}
    old = ran.get(request.GET.get("old", "")) or row.telling_old
    new = ran.get(request.GET.get("new", "")) or row.telling_new
    panes = _panes(verdict, row, old, new, fold="whole" not in request.GET)
    context = {"edit": edit, "row": row, "old": old, "new": new, **panes}
    return TemplateResponse(request, "edits/side_by_side.html", context)


@require_POST
@workspace_page
def act(request: HttpRequest, access: Access, number: int, verb: str) -> HttpResponse:
    if verb not in review.ACTIONS:
        raise NotFound(f"An edit cannot be told to {verb}.")
    edit = one(access.workspace.edits.all(), "edit", number=number)
    with reporting(request):
        review.ACTIONS[verb](access, edit)
        if "advance" in request.POST and (following := _neighbours(edit)["next_held"]):
            back = reverse("edit", args=[access.workspace.name, number])
            messages.success(request, format_html('{} <a href="{}">Go back to it</a>.', told_of(edit), back))
            return redirect("edit", access.workspace.name, following)
        if edit.state != Edit.State.JUDGING:
            messages.success(request, told_of(edit))
    return redirect("edit", access.workspace.name, number)


@require_POST
@workspace_page
def rest(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    edit = culprits.submit_rest(access, one(access.workspace.edits.all(), "edit", number=number))
    return redirect("edit", access.workspace.name, edit.number)


def _neighbours(edit: Edit) -> dict[str, Any]:
    """The numbers of the held edits on either side of it. After the last comes the first."""
    held = list(edit.workspace.edits.filter(state=Edit.State.HELD).order_by("number").values_list("number", flat=True))
    earlier, later = [each for each in held if each < edit.number], [each for each in held if each > edit.number]
    return {
        "previous_held": earlier[-1] if earlier else None,
        "next_held": next(iter(later + earlier), None),
        "place": edit.number in held and f"{len(earlier) + 1} of {len(held)} held",
    }


def _panes(
    verdict: Verdict, row: reports.GoldenReport, old: Replay | None, new: Replay | None, fold: bool
) -> dict[str, Any]:
    manifest = snapshots.load(verdict.sides[0]).manifest
    # Until main has a replay to show, the blessed trace stands in for it.
    without = old.rollout.trace if old and old.rollout else row.version.trace
    left = without.conversation
    right = new.rollout.trace.conversation if new and new.rollout else ()
    found = (effects.effects_of(conversation.calls_in(side), manifest) for side in (left, right or left))
    difference = effects.compare(next(found), next(found), row.version.matchers)
    old_steps = transcripts.lay_out(left, manifest, difference.missing, row.version.matchers)
    new_steps = transcripts.lay_out(right, manifest, difference.unexpected, row.version.matchers)
    sides = partings.beside(old_steps, new_steps or old_steps, fold=fold)
    return {
        "left": sides[0],
        "right": sides[1] if right else None,
        "folders": new and new.rollout and folder_panes.side_by_side(row.version, without, new.rollout.trace),
    }
