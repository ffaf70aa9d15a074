from typing import Any

from django.dispatch import receiver

from runtime.jobs.scheduler import swept
from skills import acting
from skills.models import Action
from workspaces.models import Workspace


@receiver(swept)
def _reconcile_interrupted_actions(**_: Any) -> None:
    unfinished = Action.objects.filter(done=False).values("edit__workspace")
    for workspace in Workspace.objects.filter(pk__in=unfinished):
        acting.reconcile(workspace)
