from functools import partial
from typing import Any

from django.dispatch import receiver

from runtime import jobs
from runtime.jobs.scheduler import swept
from skills import acting, remotes, syncing
from skills.models import Action, Edit
from workspaces.models import Workspace

jobs.kind(remotes.KIND, queue=jobs.CONTROL, seconds=600)(syncing.run)


@receiver(swept)
def _reconcile_interrupted_actions(**_: Any) -> None:
    unfinished = Action.objects.filter(done=False).values("edit__workspace")
    for workspace in Workspace.objects.filter(pk__in=unfinished):
        acting.tidy(workspace, partial(acting.reconcile, workspace))


@receiver(swept)
def _sync_remotes(**_: Any) -> None:
    syncing.start_due()


@receiver(acting.settled)
def _hasten_sync(edit: Edit, **_: Any) -> None:
    if not edit.dry_run:
        syncing.hasten(edit.workspace)
