"""REST routes for edits, their verdicts, calibration and the gate's settings."""

from collections.abc import Callable
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from judging import calibration, comparing, policy, reports
from judging import serializers as shapes
from runtime.api import JobSerializer
from skills import acting, edits
from skills.archives import read_archive
from skills.models import Edit
from skills.repositories import contents_of
from traces import goldens
from workspaces.access import Access, Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView, one


class EditView(WorkspaceView):
    def edit(self, number: int) -> Edit:
        return one(reports.edits_of(self.access.workspace), "edit", number=number)


class Edits(EditView):
    @extend_schema(
        operation_id="edits_list",
        parameters=[shapes.EditFilterSerializer],
        responses=shapes.EditSerializer(many=True),
    )
    def get(self, request: Request, **_: Any) -> Response:
        wanted = self.read(shapes.EditFilterSerializer, request.query_params)
        return self.page(reports.edits_of(self.access.workspace).filter(**wanted), shapes.EditSerializer)

    @extend_schema(request=shapes.SubmissionSerializer, responses={202: shapes.EditSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        self.access.require(Permission.PROPOSE)
        given = self.read(shapes.SubmissionSerializer)
        archive, unwrap, changes = given.pop("archive", None), given.pop("unwrap"), given.pop("changes", None)
        if bool(archive) == bool(changes):
            raise Invalid("Send either an archive of the whole workspace, or changes to some of its files.")
        if archive:
            edit = edits.submit(self.access, read_archive(archive, unwrap).files, **given)
        else:
            edit = edits.submit_changes(self.access, changes, **given)
        return Response(shapes.EditSerializer(self.edit(edit.number)).data, 202)


class OneEdit(EditView):
    @extend_schema(responses=shapes.VerdictSerializer)
    def get(self, request: Request, number: int, **_: Any) -> Response:
        return Response(shapes.VerdictSerializer(self.edit(number)).data)


class ActOnEdit(EditView):
    @extend_schema(request=None, responses=shapes.EditSerializer)
    def post(self, request: Request, number: int, act: Callable[[Access, Edit], None], **_: Any) -> Response:
        act(self.access, self.edit(number))
        return Response(shapes.EditSerializer(self.edit(number)).data)


class Comparisons(WorkspaceView):
    pagination_class = None

    @extend_schema(
        request={"multipart/form-data": shapes.ComparisonRequestSerializer},
        responses=shapes.ComparisonSerializer(many=True),
    )
    def post(self, request: Request, **_: Any) -> Response:
        given = self.read(shapes.ComparisonRequestSerializer)
        findings = comparing.compare(contents_of(self.access.workspace).manifest, given["a"], given["b"])
        return Response(shapes.ComparisonSerializer(findings, many=True).data)


class Calibration(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=shapes.StandingSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        golden_of = dict(goldens.current_versions(self.access.workspace).values_list("pk", "golden"))
        rows = [
            {
                "golden": golden_of.get(version),
                "replays": len(standing.replays),
                "passes": standing.passes,
                "reproducible": standing.reproducible,
                "cause": standing.cause,
            }
            for version, standing in calibration.standings(self.access.workspace).items()
        ]
        return Response(shapes.StandingSerializer(rows, many=True).data)

    @extend_schema(request=shapes.CalibrateSerializer, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        given = self.read(shapes.CalibrateSerializer)
        return Response(
            JobSerializer(calibration.start(self.access, given["goldens"], afresh=given["afresh"])).data, 202
        )


class Gate(WorkspaceView):
    @extend_schema(responses=shapes.GateSettingSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(shapes.GateSettingSerializer(policy.setting_of(self.access.workspace)).data)

    @extend_schema(request=shapes.GateSettingSerializer, responses=shapes.GateSettingSerializer)
    def patch(self, request: Request, **_: Any) -> Response:
        setting = policy.configure(self.access, **self.read(shapes.GateSettingSerializer))
        return Response(shapes.GateSettingSerializer(setting).data)


urlpatterns = [
    path("workspaces/<name>/edits/", Edits.as_view()),
    path("workspaces/<name>/edits/<int:number>/", OneEdit.as_view()),
    *(
        path(f"workspaces/<name>/edits/<int:number>/{verb}/", ActOnEdit.as_view(), {"act": act})
        for verb, act in acting.BY_REVIEWERS.items()
    ),
    path("workspaces/<name>/comparisons/", Comparisons.as_view()),
    path("workspaces/<name>/calibration/", Calibration.as_view()),
    path("workspaces/<name>/gate/", Gate.as_view()),
]
