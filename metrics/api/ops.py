"""REST routes for the detector inspector."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metrics import curation, inspection, trials
from metrics.api import shapes
from metrics.api.views import MetricView
from metrics.models import Op
from metrics.pool import Tier
from runtime.api import JobSerializer
from workspaces.access import Permission

_FIRINGS = 20


class OpSerializer(serializers.Serializer):
    name = serializers.CharField(source="op.name")
    version = serializers.IntegerField(source="op.version.number")
    detects = serializers.CharField(source="op.version.spec")
    method = serializers.CharField(source="op.version.spec.method")
    definition = serializers.DictField(source="op.version.definition")
    tier = serializers.ChoiceField([tier.value for tier in Tier], source="op.tier")
    pinned = serializers.BooleanField(source="op.pinned")
    worth = serializers.FloatField(source="op.worth")
    tally = shapes.TallySerializer()


class OpDetailSerializer(OpSerializer):
    history = shapes.OpEventSerializer(source="op.events", many=True)
    firings = shapes.FiringSerializer(many=True)


class DefinitionSerializer(serializers.Serializer):
    definition = serializers.DictField(help_text="A `kind` and its parameters, as /packs/ describes them.")


class OpChangeSerializer(serializers.Serializer):
    definition = serializers.DictField(required=False)
    pinned = serializers.BooleanField(default=None, allow_null=True)
    retired = serializers.BooleanField(default=None, allow_null=True)


class TrialSerializer(DefinitionSerializer, shapes.OutputSerializer):
    pass


class Ops(MetricView):
    pagination_class = None

    @extend_schema(operation_id="metric_ops_list", responses=OpSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        tallied = [{"op": op, "tally": tally} for op, tally in inspection.tallies(self.metric).items()]
        return Response(OpSerializer(tallied, many=True).data)

    @extend_schema(request=DefinitionSerializer, responses={201: OpDetailSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        return Response(_detail(curation.add(self.access, self.metric, **self.read(DefinitionSerializer))), 201)


class OneOp(MetricView):
    @extend_schema(responses=OpDetailSerializer)
    def get(self, request: Request, op: str, **_: Any) -> Response:
        return Response(_detail(inspection.op_named(self.metric, op)))

    @extend_schema(request=OpChangeSerializer, responses=OpDetailSerializer)
    def patch(self, request: Request, op: str, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        found, given = inspection.op_named(self.metric, op), self.read(OpChangeSerializer)
        if "definition" in given:
            curation.edit(self.access, found, given["definition"])
        if given["retired"] is not None:
            (curation.retire if given["retired"] else curation.revive)(self.access, found)
        if given["pinned"] is not None:
            curation.pin(self.access, found, pinned=given["pinned"])
        return Response(_detail(found))


class Trials(MetricView):
    @extend_schema(request=TrialSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Try a definition on one output. The job's result is the finding."""
        self.access.require(Permission.REVIEW)
        given = self.read(TrialSerializer)
        job = trials.start(self.access, self.metric, given["definition"], shapes.output_of(given))
        return Response(JobSerializer(job).data, 202)


def _detail(op: Op) -> Any:
    stored, tally = next(pair for pair in inspection.tallies(op.metric).items() if pair[0] == op)
    firings = [{"example": example, "finding": found} for example, found in inspection.firings(stored, _FIRINGS)]
    return OpDetailSerializer({"op": stored, "tally": tally, "firings": firings}).data


urlpatterns = [
    path("workspaces/<name>/metrics/<int:metric>/ops/", Ops.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/ops/<op>/", OneOp.as_view()),
    path("workspaces/<name>/metrics/<int:metric>/trials/", Trials.as_view()),
]
