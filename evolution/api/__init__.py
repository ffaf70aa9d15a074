"""REST routes for task sets and runs."""

from evolution.api import runs, task_sets

urlpatterns = [*task_sets.urlpatterns, *runs.urlpatterns]
