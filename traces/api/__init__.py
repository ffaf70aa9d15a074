"""REST routes for traces and goldens, and for all the ways in which they come to be."""

from traces.api import checkups, folders, goldens, otlp, privacy, shell, tools, traces

_MODULES = (checkups, folders, goldens, otlp, privacy, shell, tools, traces)

urlpatterns = [route for module in _MODULES for route in module.urlpatterns]
capture_urls = [*otlp.capture_urls, *tools.capture_urls]
"""Under /capture/NAME/, beside the model proxy."""
