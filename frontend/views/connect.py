"""The page that tells a new user how to connect their agent, and checks that replays can run."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.cache import never_cache

from frontend.views.common import workspace_page
from traces import checkups
from traces.adapters import ADAPTERS
from workspaces import tokens
from workspaces.access import Access, Permission
from workspaces.models import Purpose


@never_cache
@workspace_page
def connect(request: HttpRequest, access: Access) -> HttpResponse:
    workspace, secret = access.workspace, ""
    if "check" in request.POST:
        checkups.start(access)
        return redirect("connect", workspace.name)
    if "token" in request.POST:
        access.require(Permission.PROPOSE)
        _, secret = tokens.issue(access.actor, purpose=Purpose.AGENT, workspace=workspace.name, label="Connect page")
    job = workspace.jobs.filter(kind=checkups.KIND).order_by("pk").last()
    context = {
        "tab": "connect",
        "url": request.build_absolute_uri("/").rstrip("/"),
        "adapters": ADAPTERS.values(),
        "secret": secret,
        "job": job,
        "checkup": job and checkups.standing(job),
    }
    return TemplateResponse(request, "connect/checkup.html" if "live" in request.GET else "connect/index.html", context)
