"""The REST routes that make a copy and start its run. A scenario is an ordinary edit, so it needs none."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from pawl.demo import agents, copies, learners
from workspaces.rest import View


class DemoCopySerializer(serializers.Serializer):
    agent = serializers.ChoiceField(list(agents.AGENTS))
    reset = serializers.BooleanField(default=False, write_only=True, help_text="Delete it and make it again.")
    workspace = serializers.CharField(read_only=True)


class DemoRunSerializer(serializers.Serializer):
    agent = serializers.ChoiceField(list(learners.LEARNERS), write_only=True)
    workspace = serializers.CharField(read_only=True)
    run = serializers.IntegerField(read_only=True)


class Runs(View):
    @extend_schema(request=DemoRunSerializer, responses=DemoRunSerializer)
    def post(self, request: Request) -> Response:
        """Make a fresh copy of an agent that evolves, and start its run."""
        self.actor.account("use the demo")
        learner = learners.named(self.read(DemoRunSerializer)["agent"])
        run = learner.start(copies.reset(self.actor, learner.agent))
        return Response({"workspace": run.workspace.name, "run": run.pk})


class Copies(View):
    @extend_schema(request=DemoCopySerializer, responses=DemoCopySerializer)
    def post(self, request: Request) -> Response:
        self.actor.account("use the demo")
        given = self.read(DemoCopySerializer)
        access = (copies.reset if given["reset"] else copies.obtain)(self.actor, agents.named(given["agent"]))
        return Response({"agent": given["agent"], "workspace": access.workspace.name})


urlpatterns = [path("api/v1/demo/copies/", Copies.as_view()), path("api/v1/demo/runs/", Runs.as_view())]
