"""REST routes for the jobs, queues and workers of the whole install."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runtime import job_lists, staffing
from runtime.api import JobFilterSerializer, ListedJobSerializer
from runtime.models import Job
from workspaces.rest import View


class QueueSerializer(serializers.Serializer):
    name = serializers.CharField()
    workers = serializers.IntegerField(help_text="Those that are alive.")
    slots = serializers.IntegerField()
    queued = serializers.IntegerField(help_text="In your workspaces, with the children of jobs.")
    running = serializers.IntegerField()
    queued_since = serializers.DateTimeField(allow_null=True)


class WorkerSerializer(serializers.Serializer):
    name = serializers.CharField()
    slots = serializers.DictField(child=serializers.IntegerField(), help_text="By queue. A scheduler has none.")
    busy = serializers.DictField(child=serializers.IntegerField())
    started_at = serializers.DateTimeField()
    seen_at = serializers.DateTimeField()


class AllJobs(View):
    ordering = "-id"

    @extend_schema(operation_id="all_jobs", parameters=[JobFilterSerializer], responses=ListedJobSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The jobs of every workspace. For instance admins."""
        everyones = job_lists.everyones(self.actor)
        found = job_lists.started(everyones, **self.read(JobFilterSerializer, request.query_params))
        return self.page(found, ListedJobSerializer)


class Queues(View):
    pagination_class = None

    @extend_schema(responses=QueueSerializer(many=True))
    def get(self, request: Request) -> Response:
        yours = Job.objects.filter(workspace__in=self.actor.workspaces())
        return Response(QueueSerializer(staffing.queues(yours), many=True).data)


class Workers(View):
    pagination_class = None

    @extend_schema(responses=WorkerSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The workers and schedulers that are alive. For instance admins."""
        return Response(WorkerSerializer(staffing.workers(self.actor), many=True).data)


urlpatterns = [
    path("jobs/", AllJobs.as_view()),
    path("queues/", Queues.as_view()),
    path("workers/", Workers.as_view()),
]
