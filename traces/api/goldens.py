"""REST routes for goldens: blessing, revising, and making them of cases."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from skills.repositories import contents_of
from traces import cases, goldens, store
from traces.api.folders import FootprintSerializer
from traces.api.traces import RulesSerializer, TraceSearchSerializer
from traces.conduct import Conduct
from traces.criteria import Criterion
from traces.effects import effects_of
from traces.facts import Fact
from traces.folders.rules import FileRule
from traces.goldens import Rules
from traces.matchers import Matcher
from traces.models import Golden, GoldenVersion, Trace
from workspaces import limits
from workspaces.access import Permission
from workspaces.errors import Invalid, NotFound
from workspaces.rest import ModelListField, WorkspaceView
from workspaces.rows import one


class BlessSerializer(TraceSearchSerializer, RulesSerializer):
    traces = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), default=list, max_length=limits.BLESS_AT_ONCE
    )
    all = serializers.BooleanField(default=False, help_text="Needed to bless with neither ids nor a filter.")


class GoldenSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="version.number")
    criteria = ModelListField(Criterion, source="version.stored_criteria")
    matchers = ModelListField(Matcher, source="version.stored_matchers")
    conduct = ModelListField(Conduct, source="version.stored_conduct")
    facts = ModelListField(Fact, source="version.stored_facts")
    file_rules = ModelListField(FileRule, source="version.stored_files")
    exemplary = serializers.BooleanField(source="version.exemplary", help_text="False for a never-again golden.")
    warnings = serializers.ListField(child=serializers.CharField(), source="version.warnings")

    class Meta:
        model = Golden
        fields = [
            "id",
            "name",
            "trace",
            "retired",
            "version",
            "criteria",
            "matchers",
            "conduct",
            "facts",
            "file_rules",
            "exemplary",
            "warnings",
            "created_at",
        ]


class EffectSerializer(serializers.Serializer):
    kind = serializers.CharField()
    name = serializers.CharField()
    detail = serializers.JSONField()
    effect_class = serializers.CharField()


class GoldenDetailSerializer(GoldenSerializer):
    effects = serializers.SerializerMethodField()
    cassette = serializers.ListField(child=serializers.DictField(), source="version.stored_cassette")
    folder = FootprintSerializer(source="version.trace.footprint", allow_null=True)

    class Meta(GoldenSerializer.Meta):
        fields = [*GoldenSerializer.Meta.fields, "effects", "cassette", "folder"]

    def get_effects(self, golden: Golden) -> list[dict[str, Any]]:
        calls = golden.version.cassette if golden.version.exemplary else []
        effects = effects_of(calls, contents_of(golden.workspace).manifest)
        return list(EffectSerializer(effects, many=True).data)


class RefusalSerializer(serializers.Serializer):
    trace = serializers.IntegerField()
    reason = serializers.CharField()


class BlessingSerializer(serializers.Serializer):
    goldens = GoldenSerializer(many=True)
    refused = RefusalSerializer(many=True)


class RevisionSerializer(RulesSerializer):
    """A kind of rule that is left out stays as it is."""

    name = serializers.CharField(default="")
    retired = serializers.BooleanField(default=None, allow_null=True)


class CaseSerializer(RulesSerializer):
    trace = serializers.IntegerField(min_value=1, max_value=2**63 - 1, required=False, help_text="One that failed.")
    turns = serializers.ListField(child=serializers.CharField(), default=list, help_text="Or what the user says.")
    results = ModelListField(cases.Result, default=list)


class EvalsSerializer(serializers.Serializer):
    goldens = GoldenSerializer(many=True)
    skipped = serializers.ListField(child=serializers.CharField())


class Goldens(WorkspaceView):
    @extend_schema(operation_id="goldens_list", responses=GoldenSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        current = Prefetch(
            "versions", GoldenVersion.objects.filter(is_current=True).defer("stored_cassette"), "current"
        )
        return self.page(self.access.workspace.goldens.prefetch_related(current), GoldenSerializer)

    @extend_schema(request=BlessSerializer, responses={201: BlessingSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        given = self.read(BlessSerializer)
        blessing = goldens.bless(self.access, self._chosen(given), Rules.read(**_rules_in(given)))
        refused = [{"trace": trace.pk, "reason": reason} for trace, reason in blessing.refused]
        return Response(BlessingSerializer({"goldens": blessing.goldens, "refused": refused}).data, 201)

    def _chosen(self, given: dict[str, Any]) -> QuerySet[Trace]:
        filters = {
            name: given[name] for name in ("where", "search", "tools", "source", "since", "until") if name in given
        }
        if not (given["traces"] or any(filters.values()) or given["all"]):
            raise Invalid("Say which traces to bless: their ids, a filter, or all.")
        traces = store.find(self.access.workspace, blessed=given["blessed"], **filters)
        if not given["traces"]:
            return traces
        traces = traces.filter(pk__in=given["traces"])
        if unknown := set(given["traces"]) - set(traces.values_list("pk", flat=True)):
            raise NotFound(f"This workspace has no trace {min(unknown)} to bless.")
        return traces


class OneGolden(WorkspaceView):
    @property
    def golden(self) -> Golden:
        return one(self.access.workspace.goldens.all(), "golden", pk=self.kwargs["id"])

    @extend_schema(responses=GoldenDetailSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(GoldenDetailSerializer(self.golden).data)

    @extend_schema(request=RevisionSerializer, responses=GoldenDetailSerializer)
    def patch(self, request: Request, **_: Any) -> Response:
        golden, given = self.golden, self.read(RevisionSerializer)
        rules = Rules.amending(golden.version, **_rules_in(given))
        goldens.revise(self.access, golden, rules=rules, name=given["name"], retired=given["retired"])
        return Response(GoldenDetailSerializer(golden).data)


class Cases(WorkspaceView):
    @extend_schema(request=CaseSerializer, responses={201: GoldenDetailSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Make a never-again golden of a failed trace or a written case."""
        self.access.require(Permission.REVIEW)
        given = self.read(CaseSerializer)
        rules = Rules.read(**_rules_in(given))
        if "trace" not in given:
            golden = cases.write(self.access, given["turns"], rules, results=cases.read_results(given["results"]))
        elif given["turns"] or given["results"]:
            raise Invalid("Give either a trace, or turns and their results. A trace brings its own.")
        else:
            trace = one(self.access.workspace.traces.all(), "trace", pk=given["trace"])
            golden = cases.from_failure(self.access, trace, rules)
        return Response(GoldenDetailSerializer(golden).data, 201)


class Evals(WorkspaceView):
    @extend_schema(request=None, responses={201: EvalsSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Make never-again goldens of the cases in each skill's evals/evals.json on main."""
        made, skipped = cases.import_evals(self.access)
        return Response(EvalsSerializer({"goldens": made, "skipped": skipped}).data, 201)


def _rules_in(given: dict[str, Any]) -> dict[str, Any]:
    return {kind: given[kind] for kind in goldens.KINDS_OF_RULE if kind in given}


urlpatterns = [
    path("workspaces/<name>/goldens/", Goldens.as_view()),
    path("workspaces/<name>/goldens/<int:id>/", OneGolden.as_view()),
    path("workspaces/<name>/cases/", Cases.as_view()),
    path("workspaces/<name>/cases/evals/", Evals.as_view()),
]
