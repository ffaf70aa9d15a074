"""Gives the API's one error shape to the errors that Django answers before or outside any REST view."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from workspaces.rest import error_body

_ERRORS = {
    400: ("invalid", "The request is malformed, or its host is not among PAWL_ALLOWED_HOSTS."),
    404: ("not_found", "There is no such route. /api/v1/schema/ lists them."),
    500: ("internal", "Pawl met an internal error. The server's log has the details."),
}


class ApiErrors(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_page = response.get("Content-Type", "").startswith("text/html")
        if request.path.startswith("/api/") and is_page and response.status_code in _ERRORS:
            return JsonResponse(error_body(*_ERRORS[response.status_code]), status=response.status_code)
        return response
