"""REST routes for notifications."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from operations import notifications
from operations.models import Channel
from operations.notices import Event
from runtime.api import JobSerializer
from workspaces.access import Permission
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class ChannelSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    kind = serializers.CharField(read_only=True, help_text="webhook or email.")
    label = serializers.CharField(read_only=True)  # type: ignore[assignment]
    target = serializers.CharField(write_only=True, max_length=2000, help_text="A URL or an email address.")
    events = serializers.ListField(child=serializers.CharField(), required=False, help_text=", ".join(Event))


class NewChannelSerializer(ChannelSerializer):
    secret = serializers.CharField(help_text="What a webhook is signed with. It is not shown again.")


class DeliverySerializer(serializers.Serializer):
    id = serializers.IntegerField()
    channel = serializers.IntegerField(source="channel_id")
    label = serializers.CharField(source="channel.label")  # type: ignore[assignment]
    event = serializers.CharField()
    headline = serializers.CharField(source="notice.headline")
    state = serializers.CharField(help_text="pending, sent or failed.")
    attempts = serializers.IntegerField()
    error = serializers.CharField()
    due_at = serializers.DateTimeField()
    created_at = serializers.DateTimeField()


class Channels(WorkspaceView):
    @extend_schema(responses=ChannelSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.access.workspace.channels.all(), ChannelSerializer)

    @extend_schema(request=ChannelSerializer, responses={201: NewChannelSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.ADMINISTER)
        channel, secret = notifications.add(self.access, **self.read(ChannelSerializer))
        return Response({**ChannelSerializer(channel).data, "secret": secret}, 201)


class ChannelView(WorkspaceView):
    def channel(self, id: int) -> Channel:
        self.access.require(Permission.ADMINISTER)
        return one(self.access.workspace.channels.all(), "channel", id=id)


class OneChannel(ChannelView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int, **_: Any) -> Response:
        notifications.remove(self.access, self.channel(id))
        return Response(status=204)


class ChannelTests(ChannelView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, id: int, **_: Any) -> Response:
        return Response(JobSerializer(notifications.send_test(self.access, self.channel(id))).data, 202)


class Deliveries(WorkspaceView):
    ordering = "-id"

    @extend_schema(responses=DeliverySerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(notifications.deliveries_of(self.access.workspace), DeliverySerializer)


urlpatterns = [
    path("workspaces/<name>/channels/", Channels.as_view()),
    path("workspaces/<name>/channels/<int:id>/", OneChannel.as_view()),
    path("workspaces/<name>/channels/<int:id>/test/", ChannelTests.as_view()),
    path("workspaces/<name>/deliveries/", Deliveries.as_view()),
]
