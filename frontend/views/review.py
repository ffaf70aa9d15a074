"""Aids to review: ruling on many edits at once, comments, traces worth blessing, and how verdicts are reached."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from frontend.views.common import numbers_in, reporting, workspace_page
from judging import erosion, gate, policy, review, suggesting
from skills import comments
from skills.models import Comment, Edit
from skills.repositories import contents_of
from workspaces.access import Access
from workspaces.rows import one


@require_POST
@workspace_page
def act_on_many(request: HttpRequest, access: Access) -> HttpResponse:
    with reporting(request):
        outcome = review.act_on_many(access, request.POST.get("verb", ""), numbers_in(request.POST, "edit"))
        if outcome.edits:
            messages.success(request, " ".join(map(told_of, outcome.edits)))
        for number, reason in outcome.refused:
            messages.warning(request, f"Edit {number} stays as it was. {reason}")
    return redirect("review", access.workspace.name)


def told_of(edit: Edit) -> str:
    state = "being checked against main" if edit.state == Edit.State.JUDGING else edit.state
    return f"Edit {edit.number} is {state}."


@require_POST
@workspace_page
def comment(request: HttpRequest, access: Access, number: int) -> HttpResponse:
    edit = one(access.workspace.edits.all(), "edit", number=number)
    place = None  # After an error the page opens at the top, where the message is.
    with reporting(request):
        if doomed := numbers_in(request.POST, "delete"):
            comments.remove(access, one(Comment.objects.filter(edit=edit), "comment", pk=doomed[0]))
        else:
            comments.add(access, edit, request.POST.get("text", ""))
        place = "comments"
    return redirect(reverse("edit", args=[access.workspace.name, number], fragment=place))


@workspace_page
def suggestions(request: HttpRequest, access: Access) -> HttpResponse:
    found = suggesting.suggest(access.workspace, contents_of(access.workspace))
    context = {"tab": "traces", "suggestions": found}
    return TemplateResponse(request, "traces/suggestions.html", context)


@workspace_page
def method(request: HttpRequest, access: Access) -> HttpResponse:
    alpha = gate.Policy().alpha
    context = {
        "setting": policy.setting_of(access.workspace),
        "alpha": f"{alpha:.0%}",
        "odds": round(1 / alpha),
        "pass_below": f"{gate.PASS_BELOW:.0%}",
        "newest": suggesting.NEWEST,
        "history": gate.HISTORY,
        "false_alarms": f"{erosion.GOLDEN_ALPHA + erosion.POOLED_ALPHA:.0%}",
    }
    return TemplateResponse(request, "method.html", context)
