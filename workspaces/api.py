"""REST routes for tokens, members and the audit log."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from workspaces import members, tokens
from workspaces.access import Permission
from workspaces.models import AuditEntry, Member, Purpose, Role, Token
from workspaces.rest import View, WorkspaceView


class TokenSerializer(serializers.ModelSerializer):
    workspace = serializers.CharField(source="workspace.name", allow_null=True)

    class Meta:
        model = Token
        fields = ["id", "label", "hint", "workspace", "purpose", "created_at", "expires_at", "last_used_at"]


class NewTokenSerializer(serializers.Serializer):
    purpose = serializers.ChoiceField(Purpose.values, default=Purpose.FULL)
    workspace = serializers.CharField(default="", allow_blank=True, help_text="Blank for all of yours.")
    label = serializers.CharField(default="", allow_blank=True, max_length=100)  # type: ignore[assignment]
    days = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=3650)


class SecretSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    token = serializers.CharField()


class SignInLinkSerializer(serializers.Serializer):
    username = serializers.CharField(default="", allow_blank=True, write_only=True)
    path = serializers.CharField(read_only=True)


class MemberSerializer(serializers.ModelSerializer):
    username = serializers.CharField(source="user.username")

    class Meta:
        model = Member
        fields = ["username", "role"]


class RoleSerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.values)
    sign_in_path = serializers.CharField(read_only=True, allow_null=True, help_text="For a new account.")


class AuditEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEntry
        fields = ["id", "created_at", "actor", "action", "detail"]


class Tokens(View):
    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        rows = self.actor.account("list tokens").tokens.filter(revoked_at=None)
        return self.page(rows.select_related("workspace"), TokenSerializer)

    @extend_schema(request=NewTokenSerializer, responses={201: SecretSerializer})
    def post(self, request: Request) -> Response:
        token, secret = tokens.issue(self.actor, **self.read(NewTokenSerializer))
        return Response({"id": token.pk, "token": secret}, 201)


class OneToken(View):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        tokens.revoke(self.actor, id)
        return Response(status=204)


class SignInLinks(View):
    @extend_schema(request=SignInLinkSerializer, responses={201: SignInLinkSerializer})
    def post(self, request: Request) -> Response:
        return Response({"path": members.new_sign_in_path(self.actor, **self.read(SignInLinkSerializer))}, 201)


class Members(WorkspaceView):
    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.access.workspace.members.select_related("user"), MemberSerializer)


class OneMember(WorkspaceView):
    @extend_schema(request=RoleSerializer, responses=RoleSerializer)
    def put(self, request: Request, username: str, **_: Any) -> Response:
        member, link = members.set_role(self.access, username, **self.read(RoleSerializer))
        return Response({"role": member.role, "sign_in_path": link})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, username: str, **_: Any) -> Response:
        members.remove(self.access, username)
        return Response(status=204)


class AuditLog(WorkspaceView):
    ordering = "-id"

    @extend_schema(responses=AuditEntrySerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.ADMINISTER)
        return self.page(self.access.workspace.audit_entries.all(), AuditEntrySerializer)


urlpatterns = [
    path("tokens/", Tokens.as_view()),
    path("tokens/<int:id>/", OneToken.as_view()),
    path("sign-in-links/", SignInLinks.as_view()),
    path("workspaces/<name>/members/", Members.as_view()),
    path("workspaces/<name>/members/<username>/", OneMember.as_view()),
    path("workspaces/<name>/audit/", AuditLog.as_view()),
]
