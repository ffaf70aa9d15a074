"""REST routes for accounts, tokens, members, invitations and the audit log."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from workspaces import accounts, invitations, limits, members, tokens
from workspaces.access import Permission
from workspaces.models import AuditEntry, Invitation, Member, Purpose, Role, Token, User
from workspaces.rest import View, WorkspaceView, link_to
from workspaces.rest_defaults import JSONParser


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
    expires_at = serializers.DateTimeField(allow_null=True, help_text="No later than the token that asked.")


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


class InvitationSerializer(serializers.ModelSerializer):
    inviter = serializers.CharField(source="inviter.username")

    class Meta:
        model = Invitation
        fields = ["id", "role", "email", "inviter", "expires_at"]


class NewInvitationSerializer(serializers.Serializer):
    role = serializers.ChoiceField(Role.values, default=Role.VIEWER)
    email = serializers.CharField(default="", allow_blank=True, help_text="Where to mail the link.")
    days = serializers.IntegerField(default=invitations.DAYS, min_value=1, max_value=limits.INVITATION_DAYS)


class IssuedInvitationSerializer(InvitationSerializer):
    url = serializers.CharField(help_text="It is not shown again.")
    emailed = serializers.BooleanField()
    warning = serializers.CharField(help_text="Why the mail was not sent.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "url", "emailed", "warning"]


class AcceptanceSerializer(serializers.Serializer):
    secret = serializers.CharField(write_only=True, help_text="The last part of the invitation's link.")
    workspace = serializers.CharField(read_only=True)
    role = serializers.CharField(read_only=True)


class AccountSerializer(serializers.ModelSerializer):
    active = serializers.BooleanField(source="is_active", required=False)
    instance_admin = serializers.BooleanField(source="is_superuser", required=False)

    class Meta:
        model = User
        fields = ["username", "active", "instance_admin", "last_login"]
        read_only_fields = ["username", "last_login"]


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
        return Response({"id": token.pk, "token": secret, "expires_at": token.expires_at}, 201)


class OneToken(View):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        tokens.revoke(self.actor, id)
        return Response(status=204)


class SignInLinks(View):
    @extend_schema(request=SignInLinkSerializer, responses={201: SignInLinkSerializer})
    def post(self, request: Request) -> Response:
        return Response({"path": members.new_sign_in_path(self.actor, **self.read(SignInLinkSerializer))}, 201)


class Accounts(View):
    @extend_schema(responses=AccountSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(accounts.listed(self.actor), AccountSerializer)


class OneAccount(View):
    parser_classes = [JSONParser]  # In a form, a box that is left out reads as false, which would close the account.

    @extend_schema(request=AccountSerializer, responses=AccountSerializer)
    def patch(self, request: Request, username: str) -> Response:
        return Response(AccountSerializer(accounts.change(self.actor, username, **self.read(AccountSerializer))).data)


class Acceptances(View):
    @extend_schema(request=AcceptanceSerializer, responses=AcceptanceSerializer)
    def post(self, request: Request) -> Response:
        """Join a workspace with an invitation."""
        access = invitations.accept(self.actor, **self.read(AcceptanceSerializer))
        return Response({"workspace": access.workspace.name, "role": access.role})


class Invitations(WorkspaceView):
    @extend_schema(responses=InvitationSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(invitations.open_in(self.access), InvitationSerializer)

    @extend_schema(request=NewInvitationSerializer, responses={201: IssuedInvitationSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        issued = invitations.invite(self.access, **self.read(NewInvitationSerializer))
        link = {"url": link_to(request, issued.path), "emailed": issued.emailed, "warning": issued.warning}
        return Response({**InvitationSerializer(issued.invitation).data, **link}, 201)


class OneInvitation(WorkspaceView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int, **_: Any) -> Response:
        invitations.revoke(self.access, id)
        return Response(status=204)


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
    path("accounts/", Accounts.as_view()),
    path("accounts/<username>/", OneAccount.as_view()),
    path("acceptances/", Acceptances.as_view()),
    path("workspaces/<name>/invitations/", Invitations.as_view()),
    path("workspaces/<name>/invitations/<int:id>/", OneInvitation.as_view()),
    path("workspaces/<name>/members/", Members.as_view()),
    path("workspaces/<name>/members/<username>/", OneMember.as_view()),
    path("workspaces/<name>/audit/", AuditLog.as_view()),
]
