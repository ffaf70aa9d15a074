"""REST routes for runs."""

from dataclasses import asdict
from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evolution import exporting, preflight, reports, runs, scorers, strategies, task_sets
from evolution.api import shapes
from evolution.models import Run
from evolution.task import Split
from workspaces.access import Permission
from workspaces.errors import Forbidden
from workspaces.rest import View, WorkspaceView
from workspaces.rows import one


class Choices(View):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: Any) -> Response:
        """The names of the scorers and the strategies, those of plugins too."""
        return Response({"scorers": scorers.names(), "strategies": strategies.names()})


class AnyRun(View):
    @extend_schema(operation_id="runs_locate", responses=shapes.RunSerializer)
    def get(self, request: Request, id: int, **_: Any) -> Response:
        return Response(shapes.RunSerializer(runs.locate(self.actor, id)[1]).data)


class Runs(WorkspaceView):
    ordering = "-id"

    @extend_schema(operation_id="runs_list", responses=shapes.RunSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(runs.listed(self.access), shapes.RunSerializer)

    @extend_schema(request=shapes.NewRunSerializer, responses={201: shapes.RunSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Preflight, which calls no model. The run starts only if it is authorised, here or later."""
        given = self.read(shapes.NewRunSerializer)
        if authorised := given.pop("authorize_model_calls"):
            self.access.require(Permission.REVIEW)
        kind, commit, task_set = given.pop("kind"), given.pop("commit"), given.pop("task_set")
        options = preflight.read_options(given)
        run = preflight.prepare(self.access, kind, task_sets.find(self.access, task_set), options, commit)
        if authorised:
            runs.authorise(self.access, run)
        return Response(shapes.RunSerializer(run).data, 201)


class RunView(WorkspaceView):
    @property
    def run(self) -> Run:
        return one(runs.listed(self.access), "run", pk=self.kwargs["id"])


class OneRun(RunView):
    @extend_schema(responses=shapes.RunSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(shapes.RunSerializer(self.run).data)


class Act(RunView):
    verb = ""

    @extend_schema(request=None, responses=shapes.RunSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        runs.ACTIONS[self.verb](self.access, self.run)
        return Response(shapes.RunSerializer(self.run).data)


class Generations(RunView):
    @extend_schema(operation_id="generations_list", responses=shapes.GenerationSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.run.generations.exclude(record=None), shapes.GenerationSerializer)


class OneGeneration(RunView):
    @extend_schema(responses=shapes.GenerationDetailSerializer)
    def get(self, request: Request, number: int, **_: Any) -> Response:
        generation = one(self.run.generations.exclude(record=None), "generation", number=number)
        if not task_sets.shows_answers(self.access):
            generation.audit = None
        return Response(shapes.GenerationDetailSerializer(generation).data)


class Samples(RunView):
    @extend_schema(responses=shapes.RunSampleSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        """An agent's token gets those of the train split alone."""
        samples = self.run.samples.select_related("snapshot", "task")
        is_open = task_sets.shows_answers(self.access)
        return self.page(samples if is_open else samples.filter(task__split=Split.TRAIN), shapes.RunSampleSerializer)


class Grid(RunView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: Any) -> Response:
        if not task_sets.shows_answers(self.access):
            raise Forbidden("An agent's token cannot read the grid, which holds the held-out tasks. A person can.")
        return Response(asdict(reports.grid(self.run)))


class Skills(RunView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: Any) -> Response:
        """Each skill's uses, its lift over no skill, and its births and retirements."""
        return Response({"skills": reports.skills(self.run)})


class Comparison(RunView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, other: int, **_: Any) -> Response:
        return Response(reports.compare(self.run, one(runs.listed(self.access), "run", pk=other)))


class Evidence(RunView):
    @extend_schema(responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def get(self, request: Request, **_: Any) -> StreamingHttpResponse:
        return exporting.download(self.access, self.run)


_RUN = "workspaces/<name>/runs/<int:id>/"
urlpatterns = [
    path("evolution/", Choices.as_view()),
    path("runs/<int:id>/", AnyRun.as_view()),
    path("workspaces/<name>/runs/", Runs.as_view()),
    path(_RUN, OneRun.as_view()),
    *(path(f"{_RUN}{verb}/", Act.as_view(verb=verb)) for verb in runs.ACTIONS),
    path(f"{_RUN}generations/", Generations.as_view()),
    path(f"{_RUN}generations/<int:number>/", OneGeneration.as_view()),
    path(f"{_RUN}samples/", Samples.as_view()),
    path(f"{_RUN}grid/", Grid.as_view()),
    path(f"{_RUN}skills/", Skills.as_view()),
    path(f"{_RUN}compare/<int:other>/", Comparison.as_view()),
    path(f"{_RUN}evidence/", Evidence.as_view()),
]
