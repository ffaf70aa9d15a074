"""REST routes for edits and their verdicts, for what goldens cover, and for drift."""

from judging.api import coverage, drift, edits, folders, metrics, review, tools

urlpatterns = [
    route for module in (edits, coverage, drift, folders, metrics, review, tools) for route in module.urlpatterns
]
