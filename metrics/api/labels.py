"""REST routes for a metric's outputs, and for labels."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metrics import examples, labels, output_files
from metrics.api import shapes
from metrics.api.views import MetricView
from workspaces.access import Permission
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class TableSerializer(serializers.Serializer):
    file = serializers.FileField(allow_empty_file=True, help_text="JSON Lines, CSV or xlsx.")


class AddedSerializer(serializers.Serializer):
    added = serializers.IntegerField()


class QueueSerializer(serializers.Serializer):
    count = serializers.IntegerField(default=10, min_value=1, max_value=500)
    audit = serializers.BooleanField(default=False, help_text="Draw from the locked split instead.")


class Examples(MetricView):
    @extend_schema(responses=shapes.ExampleSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.metric.examples.select_related("label"), shapes.ExampleSerializer)

    @extend_schema(request={"multipart/form-data": TableSerializer}, responses={201: AddedSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        entries = output_files.read_outputs(self.read(TableSerializer)["file"].read())
        return Response({"added": examples.add(self.access, self.metric, entries)}, 201)


class Labels(MetricView):
    @extend_schema(request={"multipart/form-data": TableSerializer}, responses={201: AddedSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Take a file with the columns id, label and, if you like, reason."""
        self.access.require(Permission.REVIEW)
        return Response(
            {"added": labels.take_file(self.access, self.metric, self.read(TableSerializer)["file"].read())}, 201
        )


class OneLabel(MetricView):
    @extend_schema(request=shapes.OpinionSerializer, responses={204: None})
    def put(self, request: Request, id: int, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        labels.give(
            self.access, one(self.metric.examples.all(), "example", pk=id), **self.read(shapes.OpinionSerializer)
        )
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        labels.give(self.access, one(self.metric.examples.all(), "example", pk=id), None)
        return Response(status=204)


class Queue(MetricView):
    pagination_class = None

    @extend_schema(parameters=[QueueSerializer], responses=shapes.ExampleSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        asked = self.read(QueueSerializer, request.query_params)
        queue = labels.queue(self.metric, asked["count"], auditing=asked["audit"])
        return Response(shapes.ExampleSerializer(queue, many=True).data)


class TraceLabel(WorkspaceView):
    @extend_schema(request=shapes.OpinionSerializer, responses={204: None})
    def put(self, request: Request, id: int, **_: Any) -> Response:
        """Rule on one trace or replay."""
        self.access.require(Permission.REVIEW)
        trace = one(self.access.workspace.traces.all(), "trace", pk=id)
        labels.rule_on(self.access, trace, **self.read(shapes.OpinionSerializer))
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        labels.rule_on(self.access, one(self.access.workspace.traces.all(), "trace", pk=id), None)
        return Response(status=204)


urlpatterns = [
    path("workspaces/<name>/metrics/<int:metric>/examples/", Examples.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/examples/<int:id>/label/", OneLabel.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/labels/", Labels.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/queue/", Queue.as_view()),
    path("workspaces/<name>/traces/<int:id>/label/", TraceLabel.as_view()),
]
