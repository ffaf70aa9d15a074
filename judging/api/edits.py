"""REST routes for edits, their verdicts, calibration and the gate's settings."""

from collections.abc import Callable
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from judging import calibration, comparing, culprits, policy, reports, review
from judging.api import verdict_shapes as shapes
from runtime.api import JobSerializer, ModelSettingSerializer
from skills import edits
from skills.archives import read_archive
from skills.files import Files
from skills.models import Edit
from skills.repositories import commit_of, contents_of
from skills.repository import MAIN
from traces import goldens
from workspaces.access import Access, Permission
from workspaces.errors import Invalid
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class EditView(WorkspaceView):
    def edit(self, number: int) -> Edit:
        return one(reports.edits_of(self.access.workspace), "edit", number=number)

    def accepted(self, edit: Edit) -> Response:
        return Response(shapes.EditSerializer(self.edit(edit.number)).data, 202)

    def submission(self) -> tuple[Files, dict[str, Any]]:
        """The files that the request proposes, and its terms."""
        self.access.require(Permission.PROPOSE)
        terms = self.read(shapes.SubmissionSerializer)
        archive, unwrap, changes = terms.pop("archive", None), terms.pop("unwrap"), terms.pop("changes", None)
        if bool(archive) == bool(changes):
            raise Invalid("Send either an archive of the whole workspace, or changes to some of its files.")
        if archive:
            return read_archive(archive, unwrap).files, terms
        terms["base"] = commit_of(self.access.workspace, terms["base"] or MAIN)
        return edits.with_changes(self.access.workspace, changes, terms["base"]), terms


class Edits(EditView):
    @extend_schema(
        operation_id="edits_list", parameters=[shapes.EditFilterSerializer], responses=shapes.EditSerializer(many=True)
    )
    def get(self, request: Request, **_: Any) -> Response:
        wanted = self.read(shapes.EditFilterSerializer, request.query_params)
        return self.page(reports.edits_of(self.access.workspace).filter(**wanted), shapes.EditSerializer)

    @extend_schema(request=shapes.SubmissionSerializer, responses={202: shapes.EditSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        files, terms = self.submission()
        return self.accepted(edits.submit(self.access, files, **terms))


class Estimates(EditView):
    @extend_schema(request=shapes.SubmissionSerializer, responses=shapes.EstimateSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        return Response(shapes.EstimateSerializer(review.estimate(self.access, self.submission()[0])).data)


class ModelChanges(EditView):
    @extend_schema(request=ModelSettingSerializer, responses={202: shapes.EditSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        return self.accepted(review.change_model(self.access, **self.read(ModelSettingSerializer)))


class RestOfEdit(EditView):
    @extend_schema(request=None, responses={202: shapes.EditSerializer})
    def post(self, request: Request, number: int, **_: Any) -> Response:
        return self.accepted(culprits.submit_rest(self.access, self.edit(number)))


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
    reading_methods = ("GET", "POST")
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
        for verb, act in review.ACTIONS.items()
    ),
    path("workspaces/<name>/edits/<int:number>/rest/", RestOfEdit.as_view()),
    path("workspaces/<name>/estimates/", Estimates.as_view()),
    path("workspaces/<name>/model-changes/", ModelChanges.as_view()),
    path("workspaces/<name>/comparisons/", Comparisons.as_view()),
    path("workspaces/<name>/calibration/", Calibration.as_view()),
    path("workspaces/<name>/gate/", Gate.as_view()),
]
