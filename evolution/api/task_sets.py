"""REST routes for task sets."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evolution import task_sets
from evolution.models import StoredTask, TaskSet
from evolution.task import Split
from metrics.tables import FILE_BYTES
from traces import store
from traces.api.traces import TraceFilterSerializer
from workspaces.access import Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView


class NewTaskSetSerializer(TraceFilterSerializer):
    name = serializers.CharField(default="", allow_blank=True, max_length=200, help_text="By default, the file's.")
    file = serializers.FileField(default=None, allow_empty_file=True)
    traces = serializers.BooleanField(default=False, help_text="From the traces that `where` and `search` choose.")
    goldens = serializers.BooleanField(default=False, help_text="From the goldens.")


class TaskSetSerializer(serializers.ModelSerializer):
    train = serializers.IntegerField()
    dev = serializers.IntegerField()
    locked = serializers.IntegerField()

    class Meta:
        model = TaskSet
        fields = ["id", "name", "digest", "train", "dev", "locked", "created_at"]


class TaskFilterSerializer(serializers.Serializer):
    split = serializers.ChoiceField([split.value for split in Split], required=False)


class TaskInputSerializer(serializers.ModelSerializer):
    id = serializers.CharField(source="key")
    input = serializers.CharField(source="task.input")

    class Meta:
        model = StoredTask
        fields = ["id", "split", "input"]


class StoredTaskSerializer(TaskInputSerializer):
    target = serializers.CharField(source="task.target")
    context = serializers.DictField(source="task.context")  # type: ignore[assignment]

    class Meta(TaskInputSerializer.Meta):
        fields = [*TaskInputSerializer.Meta.fields, "target", "context"]


class TaskSets(WorkspaceView):
    @extend_schema(responses=TaskSetSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(task_sets.listed(self.access), TaskSetSerializer)

    @extend_schema(request=NewTaskSetSerializer, responses={201: TaskSetSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """The same tasks give the same set again."""
        self.access.require(Permission.PROPOSE)
        given, access = self.read(NewTaskSetSerializer), self.access
        if (given["file"] is not None) + given["traces"] + given["goldens"] != 1:
            raise Invalid("Give one of these: a file of tasks, traces or goldens.")
        if given["goldens"]:
            made = task_sets.from_goldens(access, given["name"] or "goldens")
        elif given["traces"]:
            traces = store.find(access.workspace, where=given["where"], search=given["search"])
            made = task_sets.from_traces(access, traces, given["name"] or "traces")
        else:
            made = task_sets.from_file(access, given["file"].read(FILE_BYTES + 1), given["name"] or given["file"].name)
        return Response(TaskSetSerializer(task_sets.find(access, made.pk)).data, 201)


class OneTaskSet(WorkspaceView):
    @extend_schema(responses=TaskSetSerializer)
    def get(self, request: Request, id: int, **_: Any) -> Response:
        return Response(TaskSetSerializer(task_sets.find(self.access, id)).data)


class Tasks(WorkspaceView):
    @extend_schema(parameters=[TaskFilterSerializer], responses=StoredTaskSerializer(many=True))
    def get(self, request: Request, id: int, **_: Any) -> Response:
        """An agent's token gets only the inputs of the training tasks."""
        tasks = task_sets.visible(self.access, task_sets.find(self.access, id))
        shape = StoredTaskSerializer if task_sets.shows_answers(self.access) else TaskInputSerializer
        return self.page(tasks.filter(**self.read(TaskFilterSerializer, request.query_params)), shape)


urlpatterns = [
    path("workspaces/<name>/task-sets/", TaskSets.as_view()),
    path("workspaces/<name>/task-sets/<int:id>/", OneTaskSet.as_view()),
    path("workspaces/<name>/task-sets/<int:id>/tasks/", Tasks.as_view()),
]
