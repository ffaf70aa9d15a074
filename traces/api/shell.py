"""REST routes for what shimmed programs are granted, and for tasks on an agent's own machine."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from traces.api.folders import folder_in
from traces.models import LocalTask
from traces.shell import grants, local_tasks
from traces.shell.calls import Command, Outcome
from traces.shell.door import MOST_COMMANDS
from workspaces.access import Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView


class ShimSerializer(serializers.Serializer):
    program = serializers.CharField()
    commands = serializers.ListField(child=serializers.CharField(), help_text="Its entries in the manifest's shims.")
    hosts = serializers.ListField(child=serializers.CharField())
    secrets = serializers.ListField(child=serializers.CharField(), help_text="The names of its secret variables.")


class GrantSerializer(serializers.Serializer):
    hosts = serializers.ListField(child=serializers.CharField(max_length=300), default=list)
    secrets = serializers.DictField(
        child=serializers.CharField(max_length=8000),
        required=False,
        help_text="By variable. If left out, the stored ones stay, unless a host is added.",
    )


class ShimmedCommandsSerializer(serializers.Serializer):
    shims = serializers.ListField(child=serializers.CharField())


class _FolderSerializer(serializers.Serializer):
    folder = serializers.IntegerField(required=False, min_value=1, max_value=2**63 - 1, help_text="From folders/.")


class TaskStartSerializer(_FolderSerializer):
    key = serializers.CharField(help_text="Model calls may name it, in X-Pawl-Task.")
    prompt = serializers.CharField(default="", allow_blank=True, help_text="Finds the trace if they do not.")


class TaskEndSerializer(_FolderSerializer):
    commands = serializers.ListField(
        child=serializers.DictField(),
        default=list,
        max_length=MOST_COMMANDS,
        help_text="Each has argv, exit_status and stdout, and may have stdin, files, stderr and outputs.",
    )


class LocalTaskSerializer(serializers.ModelSerializer):
    class Meta:
        model = LocalTask
        fields = ["key", "trace", "started_at", "ended_at"]


class Shims(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=ShimSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return Response(ShimSerializer(grants.overview(self.access.workspace), many=True).data)


class OneShim(WorkspaceView):
    @extend_schema(request=GrantSerializer, responses={204: None})
    def put(self, request: Request, program: str, **_: Any) -> Response:
        self.access.require(Permission.ADMINISTER)
        grants.give(self.access, program, **self.read(GrantSerializer))
        return Response(status=204)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, program: str, **_: Any) -> Response:
        grants.withdraw(self.access, program)
        return Response(status=204)


class LocalTasks(WorkspaceView):
    blind_methods = ("GET", "POST")

    @extend_schema(responses=ShimmedCommandsSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        """The commands that a task should report."""
        return Response({"shims": local_tasks.shims(self.access)})

    @extend_schema(request=TaskStartSerializer, responses={201: LocalTaskSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.CAPTURE)
        given = self.read(TaskStartSerializer)
        task = local_tasks.start(self.access, given["key"], folder_in(self.access, given), given["prompt"])
        return Response(LocalTaskSerializer(task).data, 201)


class LocalTaskEnd(WorkspaceView):
    blind_methods = ("POST",)

    @extend_schema(request=TaskEndSerializer, responses=LocalTaskSerializer)
    def post(self, request: Request, key: str, **_: Any) -> Response:
        self.access.require(Permission.CAPTURE)
        given = self.read(TaskEndSerializer)
        commands = [_command(row, number) for number, row in enumerate(given["commands"], start=1)]
        task = local_tasks.end(self.access, key, folder_in(self.access, given), commands)
        return Response(LocalTaskSerializer(task).data)


def _command(row: dict[str, Any], number: int) -> tuple[Command, Outcome]:
    argv = row.get("argv")
    command = Command.of(str(argv[0]), row) if isinstance(argv, list) and argv else None
    if not (command and (outcome := Outcome.read(row))):
        raise Invalid(f"Command {number} needs argv, a list that starts with the program, and a whole exit_status.")
    return command, outcome


urlpatterns = [
    path("workspaces/<name>/shims/", Shims.as_view()),
    path("workspaces/<name>/shims/<program>/", OneShim.as_view()),
    path("workspaces/<name>/local-tasks/", LocalTasks.as_view()),
    path("workspaces/<name>/local-tasks/<key>/end/", LocalTaskEnd.as_view()),
]
