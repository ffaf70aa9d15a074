"""REST routes for what goldens cover, for trigger prompts, and for patrols and their alarms."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judging import alarms, coverage, patrols, triggers
from judging.models import Alarm
from runtime.api import JobSerializer
from skills.repositories import contents_of
from workspaces.access import Permission
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class SteadinessSerializer(serializers.Serializer):
    golden = serializers.IntegerField(source="version.golden_id")
    name = serializers.CharField(source="version.golden.name")
    exemplary = serializers.BooleanField(source="version.exemplary")
    replays = serializers.IntegerField()
    passes = serializers.IntegerField(source="standing.passes")
    flakiness = serializers.FloatField(help_text="The chance that two replays of main disagree.")


class CoveringSerializer(serializers.Serializer):
    golden = serializers.IntegerField(source="steadiness.version.golden_id")
    name = serializers.CharField(source="steadiness.version.golden.name")
    why = serializers.CharField(source="link", help_text="used, or trigger if its trigger text could fire.")


class SuggestionSerializer(serializers.Serializer):
    trace = serializers.IntegerField(source="pk")
    title = serializers.CharField()


class SkillCoverageSerializer(serializers.Serializer):
    name = serializers.CharField(source="skill.name")
    path = serializers.CharField(source="skill.path")
    goldens = CoveringSerializer(many=True)
    suggested = SuggestionSerializer(many=True)


class CoverageSerializer(serializers.Serializer):
    known = serializers.BooleanField(help_text="False for a command agent: every golden is replayed.")
    skills = SkillCoverageSerializer(many=True)
    goldens = SteadinessSerializer(many=True)


class NewTriggerSerializer(serializers.Serializer):
    skill = serializers.CharField(help_text="Its name, or the path of its SKILL.md.")
    prompt = serializers.CharField()
    should = serializers.BooleanField(default=True)


class TrialSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="trigger.pk")
    skill = serializers.CharField()
    path = serializers.CharField(source="trigger.skill")
    prompt = serializers.CharField(source="trigger.prompt")
    should = serializers.BooleanField(source="trigger.should")
    fired = serializers.ListField(child=serializers.CharField(), help_text="The skills that main routes it to.")
    right = serializers.BooleanField()


class PatrolCostSerializer(serializers.Serializer):
    replays = serializers.IntegerField()
    tokens = serializers.IntegerField(allow_null=True)
    dollars = serializers.FloatField(allow_null=True)
    summary = serializers.CharField(source="*")


class OutlookSerializer(serializers.Serializer):
    hours = serializers.IntegerField(allow_null=True, help_text="Null if patrols start only by hand.")
    once = PatrolCostSerializer()
    baseline = PatrolCostSerializer()
    last = JobSerializer(allow_null=True)


class PatrolSerializer(serializers.Serializer):
    baseline = serializers.BooleanField(default=False, help_text="Top each golden up to its baseline.")


class AlarmSerializer(serializers.ModelSerializer):
    edits = serializers.ListField(child=serializers.IntegerField(), help_text="Empty if main was unchanged.")
    message = serializers.SerializerMethodField()

    class Meta:
        model = Alarm
        fields = ["id", "golden", "before", "after", "edits", "message", "simulated", "created_at"]

    def get_message(self, alarm: Alarm) -> str:
        return alarms.describe(alarm)


class Coverage(WorkspaceView):
    @extend_schema(responses=CoverageSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        workspace = self.access.workspace
        return Response(CoverageSerializer(coverage.survey(workspace, contents_of(workspace))).data)


class Triggers(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=TrialSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        workspace = self.access.workspace
        return Response(TrialSerializer(triggers.trials(workspace, contents_of(workspace)), many=True).data)

    @extend_schema(request=NewTriggerSerializer, responses={201: TrialSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        trigger = triggers.add(self.access, **self.read(NewTriggerSerializer))
        return Response(TrialSerializer(triggers.trial(trigger, contents_of(self.access.workspace))).data, 201)


class OneTrigger(WorkspaceView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        triggers.remove(self.access, one(self.access.workspace.triggers.all(), "trigger prompt", pk=id))
        return Response(status=204)


class Patrols(WorkspaceView):
    @extend_schema(responses=OutlookSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(OutlookSerializer(patrols.outlook(self.access.workspace)).data)

    @extend_schema(request=PatrolSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        return Response(JobSerializer(patrols.start(self.access, **self.read(PatrolSerializer))).data, 202)


class Alarms(WorkspaceView):
    @extend_schema(responses=AlarmSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(alarms.standing(self.access.workspace), AlarmSerializer)


urlpatterns = [
    path("workspaces/<name>/coverage/", Coverage.as_view()),
    path("workspaces/<name>/triggers/", Triggers.as_view()),
    path("workspaces/<name>/triggers/<int:id>/", OneTrigger.as_view()),
    path("workspaces/<name>/patrols/", Patrols.as_view()),
    path("workspaces/<name>/alarms/", Alarms.as_view()),
]
