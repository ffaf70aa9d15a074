"""The answer to a request that raised, which names the cause if that is the machine's."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from workspaces import outages
from workspaces.rest import error_body

_WAIT = {"Retry-After": "5"}


def server_error(request: HttpRequest) -> HttpResponse:
    """As `handler500`, it also sees what the middleware raised, where a request first asks the database."""
    if not (cause := outages.cause_of(sys.exception())):
        return defaults.server_error(request)
    if request.path.startswith(("/api/", "/capture/")):
        return JsonResponse(error_body("unavailable", cause), status=503, headers=_WAIT)
    return HttpResponse(render_to_string("error.html", {"message": cause}), status=503, headers=_WAIT)
