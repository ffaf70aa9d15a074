"""REST routes for how replays left their folders."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judging import calibration, variation
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class VariationSerializer(serializers.Serializer):
    path = serializers.CharField()
    differed = serializers.IntegerField(help_text="Replays of main that left other bytes than the golden.")
    failed = serializers.IntegerField(help_text="Those in which the file's rule did not allow for that.")
    replays = serializers.IntegerField()
    rule = serializers.CharField()


class VaryingFiles(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=VariationSerializer(many=True))
    def get(self, request: Request, id: int, **_: Any) -> Response:
        """The golden's files that vary by themselves, by calibration."""
        version = one(self.access.workspace.goldens.all(), "golden", pk=id).version
        standing = calibration.standings(self.access.workspace).get(version.pk)
        return Response(VariationSerializer(variation.of(version, standing), many=True).data)


urlpatterns = [path("workspaces/<name>/goldens/<int:id>/varying-files/", VaryingFiles.as_view())]
