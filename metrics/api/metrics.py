"""REST routes for metrics, their runs and their versions."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metrics import curation, examples, inspection, loop, output_files, packs, runs, versions
from metrics.api import shapes
from metrics.api.views import MetricView
from runtime.api import JobSerializer
from workspaces.access import Permission
from workspaces.rest import View, WorkspaceView
from workspaces.rows import one

_DEFAULTS = loop.Options()


class NewMetricSerializer(serializers.Serializer):
    pack = serializers.CharField()
    name = serializers.CharField(default="", allow_blank=True)
    file = serializers.FileField(default=None, allow_empty_file=True, help_text="Without one, it learns from traces.")


class MetricRunSerializer(serializers.Serializer):
    seed = serializers.IntegerField(default=_DEFAULTS.seed)
    rounds = serializers.IntegerField(default=_DEFAULTS.rounds, min_value=1, max_value=100)
    patience = serializers.IntegerField(default=_DEFAULTS.patience, min_value=1, max_value=100)
    selection = serializers.ChoiceField(["label_model", "paper"], default=_DEFAULTS.selection)
    naive = serializers.BooleanField(default=False)
    lifecycle = serializers.BooleanField(default=True)
    use_model = serializers.BooleanField(default=None, allow_null=True, help_text="By default, if a proposer is set.")


class ExpressionSerializer(serializers.Serializer):
    expression = serializers.CharField()


class VersionQuerySerializer(serializers.Serializer):
    example = shapes.id_field(required=False, help_text="Gives each node of the tree its answer on this example.")
    against = shapes.id_field(required=False, help_text="Adds the difference from this version.")


class Packs(View):
    @extend_schema(parameters=[OpenApiParameter("load", many=True)], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: Any) -> Response:
        """Each pack, with the JSON Schema of each of its kinds of op. A plugin's is described if `load` names it."""
        wanted = {*packs.NAMES, *request.query_params.getlist("load")}
        loaded = [packs.load(name) for name in packs.names() if name in wanted]
        described = {
            pack.name: {"summary": pack.summary, "kinds": [kind.model_json_schema() for kind in pack.kinds]}
            for pack in loaded
        }
        return Response({name: described.get(name, {"summary": "", "kinds": []}) for name in packs.names()})


class Metrics(WorkspaceView):
    @extend_schema(operation_id="metrics_list", responses=shapes.MetricSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.access.workspace.metrics.all(), shapes.MetricSerializer)

    @extend_schema(request={"multipart/form-data": NewMetricSerializer}, responses={201: shapes.MetricSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        given = self.read(NewMetricSerializer)
        entries = None if given["file"] is None else output_files.read_outputs(given["file"].read())
        metric = examples.create(self.access, given["pack"], entries, given["name"])
        return Response(shapes.MetricSerializer(metric).data, 201)


class OneMetric(MetricView):
    @extend_schema(responses=shapes.MetricSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(shapes.MetricSerializer(self.metric).data)


class Runs(MetricView):
    @extend_schema(request=MetricRunSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        given = self.read(MetricRunSerializer)
        use_model = given.pop("use_model")
        return Response(JobSerializer(runs.start(self.access, self.metric, loop.Options(**given), use_model)).data, 202)


class Rounds(MetricView):
    @extend_schema(responses=shapes.MetricRoundSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.metric.rounds.all(), shapes.MetricRoundSerializer)


class Versions(MetricView):
    @extend_schema(operation_id="metric_versions_list", responses=shapes.MetricVersionSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.metric.versions.all(), shapes.MetricVersionSerializer)

    @extend_schema(request=ExpressionSerializer, responses={201: shapes.MetricVersionSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        version = curation.rewrite(self.access, self.metric, self.read(ExpressionSerializer)["expression"])
        return Response(shapes.MetricVersionSerializer(version).data, 201)


class OneVersion(MetricView):
    @extend_schema(parameters=[VersionQuerySerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, number: int, **_: Any) -> Response:
        """The version, with its expression as a `tree` and, if asked for, its `difference` from another."""
        asked, every = self.read(VersionQuerySerializer, request.query_params), self.metric.versions.all()
        version = one(every, "version", number=number)
        unlocked = self.metric.examples.filter(locked=False)
        example = one(unlocked, "unlocked example", pk=asked["example"]) if "example" in asked else None
        shown = {**shapes.MetricVersionSerializer(version).data, "tree": map(asdict, inspection.tree(version, example))}
        if "against" in asked:
            difference = versions.compare(one(every, "version", number=asked["against"]), version)
            changes = [{"id": example.key, "old": old, "new": new} for example, old, new in difference.examples]
            shown["difference"] = {**vars(difference), "examples": changes}
        return Response(shown)


urlpatterns = [
    path("packs/", Packs.as_view()),
    path("workspaces/<name>/metrics/", Metrics.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/", OneMetric.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/runs/", Runs.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/rounds/", Rounds.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/versions/", Versions.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/versions/<int:number>/", OneVersion.as_view()),
]
