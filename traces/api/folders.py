"""REST routes for working folders, and for what traces did in them."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from skills import diffs
from traces.folders import footprints, showing, snapshots
from traces.folders.staging import Scene
from traces.folders.tree import LISTING_BYTES
from traces.models import Folder, Footprint
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound
from workspaces.rest import WorkspaceView
from workspaces.rows import one

_AN_ID: dict[str, Any] = {"min_value": 1, "max_value": 2**63 - 1}


class FolderSerializer(serializers.ModelSerializer):
    left_out = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Folder
        fields = ["id", "file_count", "size", "left_out"]


class FolderUploadSerializer(serializers.Serializer):
    archive = serializers.FileField(required=False, help_text="A zip or tar file of the folder. Or:")
    listing = serializers.FileField(required=False, help_text="Its paths and their digests, as JSON.")
    contents = serializers.FileField(required=False, help_text="A plain tar of missing files, named by digest.")


class FolderReceiptSerializer(serializers.Serializer):
    folder = FolderSerializer(allow_null=True)
    missing = serializers.ListField(child=serializers.CharField(), help_text="Digests to send, with the same listing.")


class SceneSerializer(serializers.Serializer):
    folder = serializers.IntegerField(required=False, help_text="The starting files, from folders/.", **_AN_ID)
    setup = serializers.CharField(default="", allow_blank=True, help_text="A command to run before the agent.")
    check = serializers.CharField(default="", allow_blank=True, help_text="A command to run after it.")


class AttachmentSerializer(SceneSerializer):
    end = serializers.IntegerField(help_text="The folder as the work left it.", **_AN_ID)


class FootprintSerializer(serializers.ModelSerializer):
    start = FolderSerializer(allow_null=True)
    setup = serializers.CharField(source="setup_command")
    check = serializers.JSONField(source="stored_work.check", default=None, help_text="command, exit_code, output.")
    changes = serializers.SerializerMethodField()

    class Meta:
        model = Footprint
        fields = ["start", "setup", "check", "changes"]

    def get_changes(self, footprint: Footprint) -> list[str]:
        return showing.deeds(footprint.work)


class FootprintDiffSerializer(FootprintSerializer):
    diff = serializers.SerializerMethodField()

    class Meta(FootprintSerializer.Meta):
        fields = [*FootprintSerializer.Meta.fields, "diff"]

    def get_diff(self, footprint: Footprint) -> str:
        return diffs.unified(showing.diff(footprint.trace.workspace, footprint.work.files))


def folder_in(access: Access, given: dict[str, Any]) -> Folder | None:
    return one(access.workspace.folders.all(), "folder", pk=given["folder"]) if "folder" in given else None


def scene_in(access: Access, given: dict[str, Any]) -> Scene:
    return Scene(folder_in(access, given), given["setup"], given["check"])


class Folders(WorkspaceView):
    blind_methods = ("POST",)

    @extend_schema(request={"multipart/form-data": FolderUploadSerializer}, responses=FolderReceiptSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        """Store a snapshot of a working folder."""
        self.access.require(Permission.CAPTURE)
        given = self.read(FolderUploadSerializer)
        if archive := given.get("archive"):
            receipt = snapshots.Receipt(snapshots.store_archive(self.access, archive, archive.name), [])
        elif "listing" in given:
            receipt = snapshots.receive(self.access, given["listing"].read(LISTING_BYTES + 1), given.get("contents"))
        else:
            raise Invalid("Send an archive of the folder, or its listing.")
        return Response(FolderReceiptSerializer(receipt).data)


class TraceFiles(WorkspaceView):
    blind_methods = ("PUT",)

    @extend_schema(responses=FootprintDiffSerializer)
    def get(self, request: Request, id: int, **_: Any) -> Response:
        footprint = footprints.of(one(self.access.workspace.traces.all(), "trace", pk=id))
        if footprint is None:
            raise NotFound(f"Trace {id} has no working folder.")
        return Response(FootprintDiffSerializer(footprint).data)

    @extend_schema(request=AttachmentSerializer, responses={204: None})
    def put(self, request: Request, id: int, **_: Any) -> Response:
        """Give a captured or imported trace its folder, as it was before and after."""
        self.access.require(Permission.CAPTURE)
        trace, given = one(self.access.workspace.traces.all(), "trace", pk=id), self.read(AttachmentSerializer)
        end = one(self.access.workspace.folders.all(), "folder", pk=given["end"])
        footprints.attach(self.access, trace, scene_in(self.access, given), end)
        return Response(status=204)


urlpatterns = [
    path("workspaces/<name>/folders/", Folders.as_view()),
    path("workspaces/<name>/traces/<int:id>/files/", TraceFiles.as_view()),
]
