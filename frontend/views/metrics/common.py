"""What the pages of one metric share."""

from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from frontend.views.common import View, workspace_page
from metrics import surveys
from runtime.models import Job
from workspaces.access import Access
from workspaces.rows import one


def metric_page(view: View) -> View:
    """Call the view with the metric in place of its number, and give its template the metric and its jobs' state."""

    @workspace_page
    @wraps(view)
    def opened(request: HttpRequest, access: Access, metric: int, **arguments: Any) -> HttpResponse:
        found = one(access.workspace.metrics.all(), "metric", pk=metric)
        response = view(request, access, found, **arguments)
        if isinstance(response, TemplateResponse):
            last = surveys.jobs_of(found).last()
            frame = {
                "tab": "metrics",
                "metric": found,
                "job": surveys.jobs_of(found).filter(state__in=Job.OPEN).first(),
                "failure": last.error if last and last.state == Job.State.FAILED else "",
            }
            response.context_data = frame | (response.context_data or {})
        return response

    return opened
