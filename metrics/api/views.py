"""What the routes under one metric share."""

from typing import Any

from rest_framework.request import Request

from metrics.models import Metric
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class MetricView(WorkspaceView):
    metric: Metric

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.metric = one(self.access.workspace.metrics.all(), "metric", pk=kwargs["metric"])
