"""REST routes for drift, re-blessing, and the look-ups that find drift."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judging import drift
from judging.models import Drift
from runtime import lookups
from runtime.models import Lookup
from workspaces import limits
from workspaces.access import Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView


class ChangedFactSerializer(serializers.Serializer):
    fact = serializers.CharField()
    old = serializers.CharField()
    new = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]


class DriftSerializer(serializers.ModelSerializer):
    golden = serializers.IntegerField(source="version.golden_id")
    name = serializers.CharField(source="version.golden.name")
    version = serializers.IntegerField(source="version.number")
    trace = serializers.IntegerField(source="replay.rollout.trace_id", help_text="The replay's.")
    changes = ChangedFactSerializer(many=True)
    can_rebless = serializers.BooleanField(help_text="It is open, and was seen on main or a merged edit.")

    class Meta:
        model = Drift
        exclude = ["replay"]


class ReblessSerializer(serializers.Serializer):
    drifts = serializers.ListField(
        child=serializers.IntegerField(min_value=1), required=False, max_length=limits.BLESS_AT_ONCE
    )
    all = serializers.BooleanField(default=False, help_text="Every open drift.")


class ReblessedGoldenSerializer(serializers.Serializer):
    golden = serializers.IntegerField(source="pk")
    name = serializers.CharField()
    version = serializers.IntegerField(source="version.number")


class UnblessedGoldenSerializer(serializers.Serializer):
    golden = serializers.IntegerField()
    reason = serializers.CharField()


class ReblessingSerializer(serializers.Serializer):
    goldens = ReblessedGoldenSerializer(many=True)
    refused = UnblessedGoldenSerializer(many=True)


class LookupSerializer(serializers.ModelSerializer):
    hosts = serializers.ListField(child=serializers.CharField(max_length=300), required=False)
    key = serializers.CharField(write_only=True, required=False, allow_blank=True, max_length=8000)
    has_key = serializers.SerializerMethodField()

    class Meta:
        model = Lookup
        fields = ["duty", "kind", "target", "hosts", "key", "has_key"]
        read_only_fields = ["duty"]

    def get_has_key(self, lookup: Lookup) -> bool:
        return bool(lookup.sealed_key)


class Drifts(WorkspaceView):
    ordering = "-id"

    @extend_schema(responses=DriftSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(drift.open_for(self.access.workspace), DriftSerializer)


class Reblessings(WorkspaceView):
    @extend_schema(request=ReblessSerializer, responses={201: ReblessingSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.REVIEW)
        asked = self.read(ReblessSerializer)
        if asked["all"] == bool(asked.get("drifts")):
            raise Invalid("Name the drifts to re-bless, or else ask for all.")
        done = drift.rebless(self.access, asked.get("drifts") or None)
        refused = [{"golden": golden.pk, "reason": reason} for golden, reason in done.refused]
        return Response(ReblessingSerializer({"goldens": done.goldens, "refused": refused}).data, 201)


class Lookups(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=LookupSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return Response(LookupSerializer(self.access.workspace.lookups.order_by("duty"), many=True).data)


class OneLookup(WorkspaceView):
    @extend_schema(request=LookupSerializer, responses=LookupSerializer)
    def put(self, request: Request, duty: str, **_: Any) -> Response:
        self.access.require(Permission.ADMINISTER)
        lookup = lookups.configure(self.access, duty, **self.read(LookupSerializer))
        return Response(LookupSerializer(lookup).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, duty: str, **_: Any) -> Response:
        lookups.clear(self.access, duty)
        return Response(status=204)


urlpatterns = [
    path("workspaces/<name>/drift/", Drifts.as_view()),
    path("workspaces/<name>/reblessings/", Reblessings.as_view()),
    path("workspaces/<name>/lookups/", Lookups.as_view()),
    path("workspaces/<name>/lookups/<duty>/", OneLookup.as_view()),
]
