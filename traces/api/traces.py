"""REST routes for traces: listing, importing and recording them."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runtime.api import JobSerializer
from skills.manifest import Manifest
from skills.repositories import contents_of
from traces import importing, recording, store
from traces.api.folders import FootprintSerializer, SceneSerializer, scene_in
from traces.conduct import Conduct
from traces.criteria import Criterion
from traces.facts import Fact
from traces.folders import footprints, snapshots
from traces.folders.rules import FileRule
from traces.matchers import Matcher
from traces.models import Golden, Trace
from workspaces.access import Permission
from workspaces.rest import ModelListField, WorkspaceView
from workspaces.rows import one


class TraceSerializer(serializers.ModelSerializer):
    golden = serializers.PrimaryKeyRelatedField[Golden](read_only=True, allow_null=True)
    messages = serializers.ListField(child=serializers.DictField(), help_text="In OpenAI form.")
    tools = serializers.ListField(child=serializers.DictField())
    metadata = serializers.DictField()
    folder = FootprintSerializer(source="footprint", allow_null=True)
    unreplayable = serializers.SerializerMethodField(help_text="Why it cannot be replayed, or blank.")
    _manifest: Manifest | None = None

    class Meta:
        model = Trace
        fields = [
            *("id", "title", "source", "simulated", "created_at", "golden"),
            *("folder", "unreplayable", "metadata", "tools", "messages"),
        ]

    def get_unreplayable(self, trace: Trace) -> str:
        self._manifest = self._manifest or contents_of(trace.workspace).manifest  # Once for a whole page.
        return footprints.obstacle(trace, self._manifest)


class TraceFilterSerializer(serializers.Serializer):
    where = serializers.ListField(child=serializers.CharField(), default=list, help_text="KEY=VALUE, in metadata.")
    search = serializers.CharField(default="", allow_blank=True, help_text='Words, "a phrase" or a prefix*.')


class TraceSearchSerializer(TraceFilterSerializer):
    tool = serializers.ListField(source="tools", child=serializers.CharField(), default=list, help_text="It called.")
    blessed = serializers.BooleanField(default=None, allow_null=True)
    source = serializers.ChoiceField(Trace.LISTED, required=False)  # type: ignore[assignment]
    since = serializers.DateField(required=False, help_text="The first day (UTC).")
    until = serializers.DateField(required=False, help_text="The last day.")


class RulesSerializer(serializers.Serializer):
    criteria = ModelListField(Criterion, required=False)
    matchers = ModelListField(Matcher, required=False)
    conduct = ModelListField(Conduct, required=False)
    facts = ModelListField(Fact, required=False)
    file_rules = ModelListField(FileRule, required=False)


class ImportSerializer(RulesSerializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True))
    bless = serializers.BooleanField(default=False)


class RecordSerializer(SceneSerializer):
    files = serializers.FileField(required=False, help_text="In place of `folder`, a zip or tar of the starting files.")
    input = serializers.CharField(trim_whitespace=False)
    bless = serializers.BooleanField(default=False)


class Traces(WorkspaceView):
    @extend_schema(operation_id="traces_list", parameters=[TraceSearchSerializer], responses=TraceSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        traces = store.find(self.access.workspace, **self.read(TraceSearchSerializer, request.query_params))
        return self.page(traces.select_related("golden", "footprint__start").defer("words"), TraceSerializer)


class OneTrace(WorkspaceView):
    @extend_schema(responses=TraceSerializer)
    def get(self, request: Request, id: int, **_: Any) -> Response:
        return Response(TraceSerializer(one(self.access.workspace.traces.all(), "trace", pk=id)).data)


class Imports(WorkspaceView):
    blind_methods = ("POST",)

    @extend_schema(request={"multipart/form-data": ImportSerializer}, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        given = self.read(ImportSerializer)
        return Response(JobSerializer(importing.start(self.access, given.pop("files"), **given)).data, 202)


class Recordings(WorkspaceView):
    @extend_schema(request=RecordSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.PROPOSE)
        given = self.read(RecordSerializer)
        if archive := given.get("files"):
            given["folder"] = snapshots.store_archive(self.access, archive, archive.name).pk
        job = recording.start(self.access, given["input"], bless=given["bless"], scene=scene_in(self.access, given))
        return Response(JobSerializer(job).data, 202)


urlpatterns = [
    path("workspaces/<name>/traces/", Traces.as_view()),
    path("workspaces/<name>/traces/<int:id>/", OneTrace.as_view()),
    path("workspaces/<name>/imports/", Imports.as_view()),
    path("workspaces/<name>/recordings/", Recordings.as_view()),
]
