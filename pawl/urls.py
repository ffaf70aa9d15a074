from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from operations.health import healthz
from operations.prometheus import metrics
from traces.api import capture_urls

api: list[URLPattern | URLResolver] = [
    path("", include("workspaces.api")),
    path("", include("runtime.api")),
    path("", include("skills.api")),
    path("", include("traces.api")),
    path("", include("metrics.api")),
    path("", include("judging.api")),
    path("", include("evolution.api")),
    path("", include("operations.api")),
    path("schema/", SpectacularAPIView.as_view(), name="schema"),
    path("docs/", TemplateView.as_view(template_name="api_reference.html"), name="api-docs"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", healthz),
    path("metrics", metrics),
    path("api/v1/", include(api)),
    path("capture/<name>/", include(capture_urls)),
    path("", include("frontend.urls")),
]
handler500 = "frontend.views.outages.server_error"
if settings.PAWL_DEMO:
    urlpatterns.append(path("", include("pawl.demo.views")))
