"""How thorough a workspace wants its checks to be."""

from typing import Any

from django.db import transaction

from judging.models import GateSetting
from workspaces.access import Access, Permission
from workspaces.models import Workspace


def setting_of(workspace: Workspace) -> GateSetting:
    return GateSetting.objects.filter(workspace=workspace).first() or GateSetting(workspace=workspace)


@transaction.atomic
def configure(access: Access, **fields: Any) -> GateSetting:
    """Change `thoroughness`, `replay_budget` or both. With no budget, it follows the number of goldens."""
    access.require(Permission.ADMINISTER)
    setting, _ = GateSetting.objects.update_or_create(workspace=access.workspace, defaults=fields)
    access.audit("gate.set", f"{setting.thoroughness}, budget {setting.replay_budget or 'automatic'}")
    return setting
