"""What holds for every response: HTTPS, the content security policy, and the API's one shape of error."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from workspaces.rest import error_body

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_ERRORS = {
    400: ("invalid", "The request is malformed, or its host is not among PAWL_ALLOWED_HOSTS."),
    404: ("not_found", "There is no such route. /api/v1/schema/ lists them."),
    500: ("internal", "Pawl met an internal error. The server's log has the details."),
}


class BrowserSafety(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        """Django's own redirect would also catch those who come past the proxy: workers, probes, the command line."""
        is_plain = request.headers.get("X-Forwarded-Proto") == "http" and request.path != "/healthz"
        if is_plain and settings.PAWL_PUBLIC_URL.startswith("https://"):
            return HttpResponsePermanentRedirect(settings.PAWL_PUBLIC_URL + request.get_full_path())
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Content-Security-Policy", POLICY)
        return response


class ApiErrors(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_page = response.get("Content-Type", "").startswith("text/html")
        if request.path.startswith("/api/") and is_page and response.status_code in _ERRORS:
            return JsonResponse(error_body(*_ERRORS[response.status_code]), status=response.status_code)
        return response
