"""Drift and re-blessing."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from frontend.views.common import paged, reporting, workspace_page
from judging import drift
from workspaces.access import Access
from workspaces.text import plural


@workspace_page
def index(request: HttpRequest, access: Access) -> HttpResponse:
    drifts = drift.open_for(access.workspace)
    context = {
        "tab": "drift",
        "page": paged(request, drifts),
        "any_to_rebless": drifts.filter(can_rebless=True).exists(),  # type: ignore[misc]
    }
    return TemplateResponse(request, "drift/index.html", context)


@require_POST
@workspace_page
def rebless(request: HttpRequest, access: Access, id: int | None = None) -> HttpResponse:
    with reporting(request):
        done = drift.rebless(access, None if id is None else [id])
        if id is not None:
            messages.success(request, f"Re-blessed, as version {done.goldens[0].version.number}.")
            if "advance" in request.POST:
                return redirect("drift", access.workspace.name)
            return redirect("golden", access.workspace.name, done.goldens[0].pk)
        messages.success(request, f"Re-blessed {plural(len(done.goldens), 'golden')}.")
        for golden, reason in done.refused:
            messages.warning(request, f"“{golden.name}” stays as it was. {reason}")
    return redirect("drift", access.workspace.name)
