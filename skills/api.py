"""REST routes for workspaces and what their repositories hold. The routes of edits are judging's."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from skills import diffs, remote_api
from skills.archives import read_archive, write_archive
from skills.encodings import decode
from skills.repositories import commit_of, contents_of, create_workspace, diff_at, file_at, repository_of
from skills.repository import MAIN
from workspaces.access import Access
from workspaces.models import Workspace
from workspaces.rest import View, WorkspaceView


class ArchiveSerializer(serializers.Serializer):
    archive = serializers.FileField(help_text="A zip or tar file.")
    unwrap = serializers.BooleanField(default=True, help_text="Leave out a single folder that wraps it all.")


class NewWorkspaceSerializer(ArchiveSerializer):
    name = serializers.CharField()


class WorkspaceRowSerializer(serializers.ModelSerializer):
    class Meta:
        model = Workspace
        fields = ["name", "created_at"]


class WorkspaceSerializer(serializers.Serializer):
    name = serializers.CharField()
    role = serializers.CharField()
    main = serializers.CharField()
    skills = serializers.IntegerField()
    files = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(child=serializers.CharField())


class SkillSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    path = serializers.CharField()
    warnings = serializers.ListField(child=serializers.CharField())


class AtSerializer(serializers.Serializer):
    commit = serializers.CharField(default=MAIN)


class FileSerializer(serializers.Serializer):
    path = serializers.CharField()
    commit = serializers.CharField()
    text = serializers.CharField(allow_null=True, help_text="Null for a binary file.")


class HistoryQuerySerializer(serializers.Serializer):
    path = serializers.CharField(default=None, help_text="Only commits that changed this file or folder.")
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class CommitSerializer(serializers.Serializer):
    commit = serializers.CharField(source="sha")
    author = serializers.CharField()
    when = serializers.DateTimeField()
    subject = serializers.CharField()


class DiffSerializer(serializers.Serializer):
    diff = serializers.CharField()


def _describe(access: Access, warnings: tuple[str, ...] = ()) -> dict[str, Any]:
    main = commit_of(access.workspace)
    contents = contents_of(access.workspace, main)
    return {
        "name": access.workspace.name,
        "role": access.role,
        "main": main,
        "skills": len(contents.skills),
        "files": sorted(contents.files),
        "warnings": [*warnings, *contents.warnings],
    }


class Workspaces(View):
    @extend_schema(operation_id="workspaces_list", responses=WorkspaceRowSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(self.actor.workspaces(), WorkspaceRowSerializer)

    @extend_schema(request={"multipart/form-data": NewWorkspaceSerializer}, responses={201: WorkspaceSerializer})
    def post(self, request: Request) -> Response:
        self.actor.account("create workspaces")  # Before the work of unpacking anything.
        given = self.read(NewWorkspaceSerializer)
        loaded = read_archive(given["archive"], given["unwrap"])
        return Response(_describe(create_workspace(self.actor, given["name"], loaded.files), loaded.warnings), 201)


class OneWorkspace(WorkspaceView):
    @extend_schema(operation_id="workspaces_retrieve", tags=["workspaces"], responses=WorkspaceSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(_describe(self.access))


class CommitView(WorkspaceView):
    pagination_class = None

    @property
    def commit(self) -> str:
        return commit_of(self.access.workspace, self.read(AtSerializer, self.request.query_params)["commit"])


class Skills(CommitView):
    @extend_schema(parameters=[AtSerializer], responses=SkillSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return Response(SkillSerializer(contents_of(self.access.workspace, self.commit).skills, many=True).data)


class OneFile(CommitView):
    @extend_schema(parameters=[AtSerializer], responses=FileSerializer)
    def get(self, request: Request, path: str, **_: Any) -> Response:
        commit = self.commit
        text = decode(file_at(self.access.workspace, commit, path).data)
        return Response({"path": path, "commit": commit, "text": text})


class Archive(CommitView):
    @extend_schema(parameters=[AtSerializer], responses={(200, "application/gzip"): bytes})
    def get(self, request: Request, **_: Any) -> HttpResponse:
        files = contents_of(self.access.workspace, self.commit).files
        return HttpResponse(write_archive(files), content_type="application/gzip")


class History(CommitView):
    @extend_schema(parameters=[HistoryQuerySerializer], responses=CommitSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        query = self.read(HistoryQuerySerializer, request.query_params)
        return Response(CommitSerializer(repository_of(self.access.workspace).log(MAIN, **query), many=True).data)


class OneCommit(WorkspaceView):
    @extend_schema(responses=DiffSerializer)
    def get(self, request: Request, commit: str, **_: Any) -> Response:
        workspace = self.access.workspace
        return Response({"diff": diffs.unified(diff_at(workspace, commit_of(workspace, commit)))})


urlpatterns = [
    path("workspaces/", Workspaces.as_view()),
    path("workspaces/<name>/", OneWorkspace.as_view()),
    path("workspaces/<name>/skills/", Skills.as_view()),
    path("workspaces/<name>/files/<path:path>", OneFile.as_view()),
    path("workspaces/<name>/archive/", Archive.as_view()),
    path("workspaces/<name>/history/", History.as_view()),
    path("workspaces/<name>/history/<commit>/", OneCommit.as_view()),
    *remote_api.urlpatterns,
]
