from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from operations.health import healthz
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
    path("docs/", login_required(SpectacularSwaggerSplitView.as_view()), name="api-docs"),
]

urlpatterns: list[URLPattern | URLResolver] = [
    path("healthz", healthz),
    path("api/v1/", include(api)),
    path("capture/<name>/", include(capture_urls)),
    path("", include("frontend.urls")),
]
if settings.PAWL_DEMO:
    urlpatterns.append(path("", include("pawl.demo.views")))
