"""REST routes for grading, and for the databases that queries are graded on."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metrics import connections, grading, output_files, versions
from metrics.api import shapes
from runtime.api import JobSerializer
from traces import store
from traces.api.traces import TraceFilterSerializer
from workspaces.access import Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class GradingSerializer(TraceFilterSerializer):
    metric = shapes.id_field(default=None, help_text="By default, the one that changed last.")
    version = shapes.id_field(default=None)
    file = serializers.FileField(default=None, allow_empty_file=True)
    traces = serializers.BooleanField(default=False, help_text="Grade the traces that `where` and `search` choose.")


class Gradings(WorkspaceView):
    @extend_schema(request={"multipart/form-data": GradingSerializer}, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.PROPOSE)
        given, workspace = self.read(GradingSerializer), self.access.workspace
        if given["traces"] == (given["file"] is not None):
            raise Invalid("Give either a file of outputs to grade, or ask for traces.")
        version = versions.choose(workspace, given["metric"], given["version"])
        if given["traces"]:
            job = grading.start_traces(
                self.access, version, store.find(workspace, where=given["where"], search=given["search"])
            )
        else:
            job = grading.start_file(
                self.access, version, output_files.read_outputs(given["file"].read(), labelled=False)
            )
        return Response(JobSerializer(job).data, 202)


class Grades(WorkspaceView):
    @extend_schema(responses=shapes.GradeSerializer(many=True))
    def get(self, request: Request, id: int, **_: Any) -> Response:
        """The verdicts of one grading job, in the order of its outputs."""
        job = one(self.access.workspace.jobs.filter(kind=grading.KIND), "grading job", pk=id)
        return self.page(job.grades.all(), shapes.GradeSerializer)


class Connections(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=shapes.ConnectionSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return Response(shapes.ConnectionSerializer(self.access.workspace.connections.order_by("name"), many=True).data)


class OneConnection(WorkspaceView):
    @extend_schema(request=shapes.ConnectionSerializer, responses=shapes.ConnectionSerializer)
    def put(self, request: Request, database: str, **_: Any) -> Response:
        self.access.require(Permission.ADMINISTER)
        connection = connections.add(self.access, database, self.read(shapes.ConnectionSerializer)["url"])
        return Response(shapes.ConnectionSerializer(connection).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, database: str, **_: Any) -> Response:
        connections.remove(self.access, database)
        return Response(status=204)


urlpatterns = [
    path("workspaces/<name>/gradings/", Gradings.as_view()),
    path("workspaces/<name>/gradings/<int:id>/", Grades.as_view()),
    path("workspaces/<name>/databases/", Connections.as_view()),
    path("workspaces/<name>/databases/<database>/", OneConnection.as_view()),
]
