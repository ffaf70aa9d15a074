"""The REST route for what needs a person."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from operations import attention
from workspaces.rest import View


class NeedSerializer(serializers.Serializer):
    workspace = serializers.CharField(source="standing.workspace.name")
    kind = serializers.CharField(source="need.kind", help_text="Such as alarm, held, drift, failed or budget.")
    message = serializers.CharField(source="need.message")
    count = serializers.IntegerField(source="need.count")
    since = serializers.DateTimeField(source="need.since", allow_null=True)
    simulated = serializers.BooleanField(source="need.simulated")
    page = serializers.CharField(help_text="The path of the page that deals with it.")


class WorkspaceStandingSerializer(serializers.Serializer):
    name = serializers.CharField(source="workspace.name")
    goldens = serializers.IntegerField()
    simulated = serializers.BooleanField()
    spent_dollars = serializers.FloatField(help_text="This month.")
    monthly_dollars = serializers.FloatField(allow_null=True)


class AttentionSerializer(serializers.Serializer):
    needs = NeedSerializer(many=True)
    workspaces = WorkspaceStandingSerializer(many=True)
    spent_dollars = serializers.FloatField(help_text="This month, in all workspaces but the simulated ones.")


class Attention(View):
    @extend_schema(responses=AttentionSerializer)
    def get(self, request: Request) -> Response:
        """What needs a person, across all your workspaces."""
        return Response(AttentionSerializer(attention.survey(self.actor)).data)


urlpatterns = [path("attention/", Attention.as_view())]
