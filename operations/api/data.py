"""REST routes for a workspace's export, import and retention."""

from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from operations import retention
from operations.archives import exports, imports
from runtime.api import JobSerializer
from workspaces.rest import View, WorkspaceView


class WorkspaceImportSerializer(serializers.Serializer):
    file = serializers.FileField(write_only=True, help_text="An export.")
    name = serializers.CharField(default="", allow_blank=True, help_text="By default, the one that it had.")
    warnings = serializers.ListField(child=serializers.CharField(), read_only=True)


class RetentionSerializer(serializers.Serializer):
    days = serializers.IntegerField(allow_null=True, help_text="Null keeps traces for ever.")
    expired = serializers.IntegerField(read_only=True, help_text="How many traces a run would delete now.")


class Export(WorkspaceView):
    @extend_schema(responses={(200, "application/zip"): bytes})
    def get(self, request: Request, **_: Any) -> StreamingHttpResponse:
        """The whole workspace as one file. For its admins."""
        return exports.download(self.access)


class WorkspaceImports(View):
    parser_classes = (MultiPartParser,)

    @extend_schema(request=WorkspaceImportSerializer, responses={201: WorkspaceImportSerializer})
    def post(self, request: Request) -> Response:
        """Make a workspace from an export. For instance admins."""
        imports.require_right(self.actor)
        imported = imports.read(self.actor, **self.read(WorkspaceImportSerializer))
        return Response({"name": imported.workspace.name, "warnings": imported.warnings}, 201)


class TheRetention(WorkspaceView):
    @extend_schema(responses=RetentionSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        workspace = self.access.workspace
        return Response({"days": retention.days_of(workspace), "expired": retention.expired(workspace)})

    @extend_schema(request=RetentionSerializer, responses=RetentionSerializer)
    def put(self, request: Request, **_: Any) -> Response:
        retention.keep(self.access, **self.read(RetentionSerializer))
        return self.get(request)


class RetentionRuns(WorkspaceView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Delete what has expired now, and not at the next daily run."""
        return Response(JobSerializer(retention.start(self.access)).data, 202)


urlpatterns = [
    path("workspace-imports/", WorkspaceImports.as_view()),
    path("workspaces/<name>/export/", Export.as_view()),
    path("workspaces/<name>/retention/", TheRetention.as_view()),
    path("workspaces/<name>/retention/runs/", RetentionRuns.as_view()),
]
