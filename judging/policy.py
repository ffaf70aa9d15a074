"""How thorough a workspace wants its checks to be."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from judging.models import GateSetting
from runtime import prepared
from workspaces.access import Access, Permission
from workspaces.models import Workspace

FIELDS = ["thoroughness", "replay_budget", "token_growth", "turn_growth", "play_user", "patrol_hours"]


def setting_of(workspace: Workspace) -> GateSetting:
    return next(iter(_stored(workspace.pk)), None) or GateSetting(workspace=workspace)


@prepared.select
def _stored(workspace_id: int) -> QuerySet[GateSetting]:
    return GateSetting.objects.filter(workspace=workspace_id)


@transaction.atomic
def configure(access: Access, **fields: Any) -> GateSetting:
    """Change any of FIELDS. With no replay budget, it follows the number of goldens."""
    access.require(Permission.ADMINISTER)
    setting, _ = GateSetting.objects.update_or_create(workspace=access.workspace, defaults=fields)
    access.audit("gate.set", ", ".join(f"{name} is {value}" for name, value in fields.items()))
    return setting
