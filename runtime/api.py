"""REST routes for jobs and their events, models, the ledger and the budget."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runtime import job_lists, jobs, ledger, roles, staffing
from runtime.jobs import events
from runtime.models import Budget, Event, Job, ModelCall, ModelRole, ModelSetting
from workspaces.access import Permission
from workspaces.rest import WorkspaceView
from workspaces.rows import one


class JobSerializer(serializers.ModelSerializer):
    result = serializers.JSONField()

    class Meta:
        model = Job
        fields = ["id", "kind", "state", "result", "error", "last_event", "created_at", "finished_at"]


class ListedJobSerializer(JobSerializer):
    workspace = serializers.CharField(source="workspace.name")
    can_retry = serializers.SerializerMethodField()

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "workspace", "queue", "can_retry"]

    def get_can_retry(self, job: Job) -> bool:
        return jobs.can_retry(job)


class FollowedJobSerializer(JobSerializer):
    warning = serializers.SerializerMethodField(help_text="Blank unless it is held up by a queue with no worker.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "warning"]

    def get_warning(self, job: Job) -> str:
        return staffing.warning(staffing.holding_up(job))


class JobFilterSerializer(serializers.Serializer):
    state = serializers.ChoiceField(job_lists.STATES, default="", allow_blank=True)


class EventSerializer(serializers.ModelSerializer):
    data = serializers.JSONField()  # type: ignore[assignment]

    class Meta:
        model = Event
        fields = ["number", "kind", "data", "created_at"]


class AfterSerializer(serializers.Serializer):
    after = serializers.IntegerField(default=0, min_value=0, help_text="The last event already seen.")


class ModelSettingSerializer(serializers.ModelSerializer):
    api_key = serializers.CharField(write_only=True, required=False, allow_blank=True, max_length=8000)

    class Meta:
        model = ModelSetting
        fields = ["role", *roles.FIELDS, "api_key", "has_key"]
        read_only_fields = ["role"]


class ModelTrialSerializer(ModelSettingSerializer):
    class Meta(ModelSettingSerializer.Meta):
        extra_kwargs = {"model": {"required": False}}


class ModelCallSerializer(serializers.ModelSerializer):
    class Meta:
        model = ModelCall
        exclude = ["workspace"]


class BudgetSerializer(serializers.ModelSerializer):
    class Meta:
        model = Budget
        fields = ["monthly_dollars", "monthly_tokens", "edit_dollars", "month", "spent_dollars", "spent_tokens"]
        read_only_fields = ["month", "spent_dollars", "spent_tokens"]


class Jobs(WorkspaceView):
    ordering = "-id"

    @extend_schema(parameters=[JobFilterSerializer], responses=ListedJobSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        found = job_lists.started(
            self.access.workspace.jobs.all(), **self.read(JobFilterSerializer, request.query_params)
        )
        return self.page(found, ListedJobSerializer)


class JobView(WorkspaceView):
    blind_methods = ("GET",)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """A token that may not read the workspace may still follow a job that it started."""
        super().initial(request, *args, **kwargs)
        if not self.access.allows(Permission.VIEW):
            job, token = self.access.workspace.jobs.filter(pk=kwargs["id"]).first(), self.actor.token
            if not (job and token and job.payload.get("token") == token.pk):
                self.access.require(Permission.VIEW)

    @property
    def job(self) -> Job:
        return one(self.access.workspace.jobs.filter(parent=None), "job", pk=self.kwargs["id"])


class OneJob(JobView):
    @extend_schema(responses=FollowedJobSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(FollowedJobSerializer(self.job).data)


class JobEvents(JobView):
    ordering = "number"

    @extend_schema(parameters=[AfterSerializer], responses=EventSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        after = self.read(AfterSerializer, request.query_params)["after"]
        return self.page(events.after(self.job.pk, after), EventSerializer)


class CancelJob(JobView):
    @extend_schema(request=None, responses=JobSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        jobs.cancel(self.access, self.job)
        return Response(JobSerializer(self.job).data)


class RetryJob(JobView):
    @extend_schema(request=None, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        """Start a new job that does what a failed or cancelled one was to do."""
        return Response(JobSerializer(jobs.retry(self.access, self.job)).data, 202)


class Models(WorkspaceView):
    pagination_class = None

    @extend_schema(responses=ModelSettingSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        settings = [roles.setting_for(self.access.workspace, role) for role in ModelRole.values]
        return Response(ModelSettingSerializer([setting for setting in settings if setting], many=True).data)


class OneModel(WorkspaceView):
    @extend_schema(request=ModelSettingSerializer, responses=ModelSettingSerializer)
    def put(self, request: Request, role: str, **_: Any) -> Response:
        setting = roles.configure(self.access, role, **self.read(ModelSettingSerializer))
        return Response(ModelSettingSerializer(setting).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, role: str, **_: Any) -> Response:
        roles.clear(self.access, role)
        return Response(status=204)


class ModelTest(WorkspaceView):
    @extend_schema(request=ModelTrialSerializer, responses={202: JobSerializer})
    def post(self, request: Request, role: str, **_: Any) -> Response:
        """Try the role's connection. A body tries a change to its setting, without making it."""
        self.access.require(Permission.ADMINISTER)
        job = roles.start_test(self.access, role, **self.read(ModelTrialSerializer))
        return Response(JobSerializer(job).data, 202)


class Ledger(WorkspaceView):
    ordering = "-id"

    @extend_schema(responses=ModelCallSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.page(self.access.workspace.model_calls.all(), ModelCallSerializer)


class TheBudget(WorkspaceView):
    @extend_schema(responses=BudgetSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(BudgetSerializer(ledger.budget_of(self.access.workspace)).data)

    @extend_schema(request=BudgetSerializer, responses=BudgetSerializer)
    def patch(self, request: Request, **_: Any) -> Response:
        return Response(BudgetSerializer(ledger.set_budget(self.access, **self.read(BudgetSerializer))).data)


urlpatterns = [
    path("workspaces/<name>/jobs/", Jobs.as_view()),
    path("workspaces/<name>/jobs/<int:id>/", OneJob.as_view()),
    path("workspaces/<name>/jobs/<int:id>/events/", JobEvents.as_view()),
    path("workspaces/<name>/jobs/<int:id>/cancel/", CancelJob.as_view()),
    path("workspaces/<name>/jobs/<int:id>/retry/", RetryJob.as_view()),
    path("workspaces/<name>/models/", Models.as_view()),
    path("workspaces/<name>/models/<role>/", OneModel.as_view()),
    path("workspaces/<name>/models/<role>/test/", ModelTest.as_view()),
    path("workspaces/<name>/ledger/", Ledger.as_view()),
    path("workspaces/<name>/budget/", TheBudget.as_view()),
]
