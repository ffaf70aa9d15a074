"""Which model plays each role in a workspace."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet, RestrictedError
from django.utils import timezone

from runtime import jobs, prepared, sealing
from runtime.models import Job, ModelRole, ModelSetting, provider_choices
from runtime.providers.programs import PROGRAMS
from workspaces.access import Access, Permission
from workspaces.errors import Forbidden, Invalid, NotFound
from workspaces.models import Workspace

FIELDS = [
    "provider",
    "model",
    "base_url",
    "region",
    "input_price",
    "output_price",
    "cache_read_price",
    "cache_write_price",
    "timeout",
    "concurrency",
    "requests_per_minute",
]
_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}")


def setting_for(workspace: Workspace, role: str) -> ModelSetting | None:
    """The workspace's own setting, or else an unsaved one for PAWL_MODEL."""
    return settings_for(workspace, [role])[0]


def settings_for(workspace: Workspace, roles: Sequence[str]) -> list[ModelSetting | None]:
    """As `setting_for`, in one query."""
    own = {setting.role: setting for setting in in_use(workspace.pk)}
    return [own.get(role) or default_setting(role) for role in roles]


@prepared.select
def in_use(workspace_id: int) -> QuerySet[ModelSetting]:
    return ModelSetting.objects.filter(workspace=workspace_id, in_use=True).order_by("pk")


def default_setting(role: str) -> ModelSetting | None:
    if not settings.PAWL_MODEL:
        return None
    provider, _, model = settings.PAWL_MODEL.partition(":")
    if provider.lower() not in provider_choices() or not model:
        raise Invalid(
            f"PAWL_MODEL is {settings.PAWL_MODEL!r}, but must be PROVIDER:MODEL, "
            f"where PROVIDER is one of {', '.join(provider_choices())}."
        )
    return ModelSetting(role=role, provider=provider.lower(), model=model, concurrency=settings.PAWL_MODEL_CONCURRENCY)


@transaction.atomic
def configure(access: Access, role: str, *, api_key: str | None = None, **fields: Any) -> ModelSetting:
    """Set a role's model at once. `draft` says what becomes of its key."""
    setting = draft(access, role, api_key=api_key, **fields)
    adopt(access.workspace, role, setting)
    access.audit("model.set", f"{role} is {setting}" + (", with a new key" if api_key else ""))
    return setting


def draft(access: Access, role: str, *, api_key: str | None = None, **fields: Any) -> ModelSetting:
    """A changed copy of a role's setting, not yet in use.

    With no `api_key` it keeps the stored key, unless that would go to a new address.
    """
    access.require(Permission.ADMINISTER)
    check_role(role)
    own = access.workspace.model_settings.filter(in_use=True)
    setting = own.filter(role=role).first() or ModelSetting(workspace=access.workspace, role=role)
    address = (setting.provider, setting.base_url)
    for name, value in fields.items():
        setattr(setting, name, value)
    if setting.provider in PROGRAMS and not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can make Pawl run a program as a model.")
    if setting.region and not _REGION.fullmatch(setting.region) and not access.actor.is_instance_admin:
        raise Forbidden("A region is part of an address, so only an instance admin can name one unlike us-east-1.")
    if setting.base_url and not own.filter(base_url=setting.base_url).exists():
        check_new_address(access, setting.base_url)
    if api_key is not None or address != (setting.provider, setting.base_url):
        setting.sealed_key = sealing.seal((api_key or "").strip())
    setting.pk, setting.in_use, setting.chosen_at = None, False, None
    setting.save(force_insert=True)
    return setting


@transaction.atomic
def adopt(workspace: Workspace, role: str, setting: ModelSetting | None) -> None:
    if setting and setting.chosen_at is None:
        setting.chosen_at = _chosen_at(workspace, setting)
    workspace.model_settings.filter(role=role).update(in_use=False)
    if setting:
        setting.in_use = True
        setting.save(update_fields=["in_use", "chosen_at"])
    # An old key is kept only while an edit could bring it back.
    for old in workspace.model_settings.filter(role=role, in_use=False):
        with suppress(RestrictedError):
            old.delete()


def _chosen_at(workspace: Workspace, setting: ModelSetting) -> datetime | None:
    """A new key or price is no change of model."""
    try:
        before = setting_for(workspace, setting.role)
    except Invalid:  # A mistaken PAWL_MODEL must not stop the setting that replaces it.
        return None
    if before is None:
        return None
    return before.chosen_at if str(before) == str(setting) else timezone.now()


@transaction.atomic
def clear(access: Access, role: str) -> None:
    access.require(Permission.ADMINISTER)
    check_role(role)
    if access.workspace.model_settings.filter(role=role, in_use=True).exists():
        adopt(access.workspace, role, None)
        access.audit("model.clear", role)


def start_test(access: Access, role: str, **fields: Any) -> Job:
    """Try the connection from a worker, which is where real calls are made. `fields` try a change without making it."""
    access.require(Permission.ADMINISTER)
    check_role(role)
    changed = {"draft": draft(access, role, **fields).pk} if fields else {}
    return jobs.enqueue(access, "test_model", {"role": role, **changed})


def check_role(role: str) -> None:
    if role not in ModelRole.values:
        raise NotFound(f"There is no role {role!r}. The roles are {', '.join(ModelRole.values)}.")


def check_new_address(access: Access, url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise Invalid("The base URL must be an http or https address, such as http://localhost:11434/v1.")
    if parts.username or parts.password:
        raise Invalid("The base URL is shown to members, so put credentials in the key instead.")
    if not access.actor.is_instance_admin:
        raise Forbidden("Only an instance admin can make Pawl call a new address.")
