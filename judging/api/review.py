"""REST routes that aid review: ruling on many edits, comments, traces worth blessing, and trends."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from judging import reports, review, suggesting, trends
from judging.api.edits import EditView
from judging.api.verdict_shapes import CommentSerializer, EditSerializer
from skills import comments
from skills.repositories import contents_of
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class ManyEditsSerializer(serializers.Serializer):
    verb = serializers.ChoiceField(list(review.ACTIONS))
    edits = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=2**31 - 1))


class EditRefusalSerializer(serializers.Serializer):
    edit = serializers.IntegerField()
    reason = serializers.CharField()


class ManyOutcomesSerializer(serializers.Serializer):
    edits = EditSerializer(many=True)
    refused = EditRefusalSerializer(many=True)


class SuggestionLimitSerializer(serializers.Serializer):
    limit = serializers.IntegerField(default=10, min_value=1, max_value=suggesting.MOST)


class FeatureSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="skill, effect or tool.")
    name = serializers.CharField()


class TraceToBlessSerializer(serializers.Serializer):
    trace = serializers.IntegerField(source="trace.pk")
    title = serializers.CharField(source="trace.title")
    simulated = serializers.BooleanField(source="trace.simulated")
    reason = serializers.CharField()
    adds = FeatureSerializer(many=True, help_text="What neither a golden nor an earlier suggestion covers.")


class PeriodSerializer(serializers.Serializer):
    days = serializers.IntegerField(default=30, min_value=1, max_value=trends.MOST_DAYS)


class DayFiguresSerializer(serializers.Serializer):
    date = serializers.DateField()
    replays = serializers.IntegerField(help_text="Judged replays of main.")
    passes = serializers.IntegerField()
    pass_rate = serializers.FloatField(allow_null=True)
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="Wilson's, at 95%.")
    merged = serializers.IntegerField()
    turned_away = serializers.IntegerField(help_text="Reverted, rejected or undone.")
    waiting = serializers.IntegerField()
    dollars = serializers.FloatField()
    simulated = serializers.BooleanField()


class ActOnEdits(WorkspaceView):
    @extend_schema(request=ManyEditsSerializer, responses=ManyOutcomesSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        given = self.read(ManyEditsSerializer)
        outcome = review.act_on_many(self.access, given["verb"], given["edits"])
        edits = reports.edits_of(self.access.workspace).filter(pk__in=[edit.pk for edit in outcome.edits])
        refused = [{"edit": number, "reason": reason} for number, reason in outcome.refused]
        return Response(ManyOutcomesSerializer({"edits": edits.order_by("pk"), "refused": refused}).data)


class Comments(EditView):
    @extend_schema(responses=CommentSerializer(many=True))
    def get(self, request: Request, number: int, **_: Any) -> Response:
        return self.page(self.edit(number).comments.all(), CommentSerializer)

    @extend_schema(request=CommentSerializer, responses={201: CommentSerializer})
    def post(self, request: Request, number: int, **_: Any) -> Response:
        comment = comments.add(self.access, self.edit(number), self.read(CommentSerializer)["text"])
        return Response(CommentSerializer(comment).data, 201)


class OneComment(EditView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, number: int, id: int, **_: Any) -> Response:
        comments.remove(self.access, one(self.edit(number).comments.all(), "comment", pk=id))
        return Response(status=204)


class Suggestions(WorkspaceView):
    pagination_class = None

    @extend_schema(parameters=[SuggestionLimitSerializer], responses=TraceToBlessSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        """The traces that, once blessed, would add the most coverage. The best come first."""
        workspace, given = self.access.workspace, self.read(SuggestionLimitSerializer, request.query_params)
        found = suggesting.suggest(workspace, contents_of(workspace), given["limit"])
        return Response(TraceToBlessSerializer(found, many=True).data)


class Trends(WorkspaceView):
    pagination_class = None

    @extend_schema(parameters=[PeriodSerializer], responses=DayFiguresSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        """Pass rate, edits and cost for each day (UTC), oldest first."""
        days = trends.by_day(self.access.workspace, **self.read(PeriodSerializer, request.query_params))
        return Response(DayFiguresSerializer(days, many=True).data)


urlpatterns = [
    path("workspaces/<name>/edits/actions/", ActOnEdits.as_view()),
    path("workspaces/<name>/edits/<int:number>/comments/", Comments.as_view()),
    path("workspaces/<name>/edits/<int:number>/comments/<int:id>/", OneComment.as_view()),
    path("workspaces/<name>/suggestions/", Suggestions.as_view()),
    path("workspaces/<name>/trends/", Trends.as_view()),
]
