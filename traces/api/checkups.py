"""REST routes for the checks behind `pawl doctor`."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from traces import checkups
from workspaces.rest import View, WorkspaceView
from workspaces.rows import one


class CheckSerializer(serializers.Serializer):
    name = serializers.CharField()
    status = serializers.CharField(help_text="ok, warn or fail.")
    detail = serializers.CharField()
    remedy = serializers.CharField()
    simulated = serializers.BooleanField()


class CheckupSerializer(serializers.Serializer):
    id = serializers.IntegerField(allow_null=True)
    done = serializers.BooleanField()
    checks = CheckSerializer(many=True)


class ServerCheckup(View):
    @extend_schema(responses=CheckupSerializer)
    def get(self, request: Request) -> Response:
        self.actor.account("check the server")
        return Response(CheckupSerializer(checkups.without_workspace()).data)


class Checkups(WorkspaceView):
    @extend_schema(request=None, responses={202: CheckupSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        return Response(CheckupSerializer(checkups.standing(checkups.start(self.access))).data, 202)


class OneCheckup(WorkspaceView):
    @extend_schema(responses=CheckupSerializer)
    def get(self, request: Request, id: int, **_: Any) -> Response:
        job = one(self.access.workspace.jobs.filter(kind=checkups.KIND), "checkup", pk=id)
        return Response(CheckupSerializer(checkups.standing(job)).data)


urlpatterns = [
    path("checkup/", ServerCheckup.as_view()),
    path("workspaces/<name>/checkups/", Checkups.as_view()),
    path("workspaces/<name>/checkups/<int:id>/", OneCheckup.as_view()),
]
