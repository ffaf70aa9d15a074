"""What a workspace masks before it stores anything."""

import re
from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from runtime import openai_form, prepared, sealing
from runtime.chat import Message
from skills import patterns
from traces.formats.recordings import Recording
from traces.masking import PRESETS, Masker
from traces.models import Mask
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, NotFound, PawlError, TooLarge
from workspaces.models import Workspace
from workspaces.text import storable

MOST_MASKS = 50


def masker_of(workspace: Workspace) -> Masker:
    return Masker(masking_key(workspace), dict(_patterns(workspace.pk)))


@prepared.select
def _patterns(workspace_id: int) -> QuerySet[Mask, tuple[str, str]]:
    return Mask.objects.filter(workspace=workspace_id).order_by("pk").values_list("name", "pattern")


def masking_key(workspace: Workspace) -> bytes:
    with suppress(PawlError):  # With a changed secret key the stand-ins change, but capture must go on.
        if workspace.sealed_masking_key:
            return bytes.fromhex(sealing.unseal(workspace.sealed_masking_key))
    return salted_hmac("traces.privacy", str(workspace.key), algorithm="sha256").digest()


def replay_masker(workspace: Workspace, golden: Sequence[Message]) -> Masker:
    return masker_of(workspace).against(openai_form.write_messages(golden))


def masked(workspace: Workspace, recording: Recording, masker: Masker | None = None) -> Recording:
    """Pass `masker` to save a query for each of many recordings."""
    plain = [
        openai_form.write_messages(recording.messages),
        openai_form.write_tools(recording.tools),
        dict(recording.metadata),
    ]
    hidden = (masker or masker_of(workspace)).recalling(plain).value(plain)  # Its earlier turns may be masked already.
    if hidden is plain:
        return recording
    return Recording(openai_form.read_messages(hidden[0]), openai_form.read_tools(hidden[1]), hidden[2])


def masked_messages(masker: Masker, messages: Sequence[Message]) -> list[Message]:
    plain = openai_form.write_messages(messages)
    hidden = masker.value(plain)
    return list(messages if hidden is plain else openai_form.read_messages(hidden))


@transaction.atomic
def add(access: Access, name: str, pattern: str = "") -> Mask:
    """With no `pattern`, `name` is one of the presets."""
    access.require(Permission.ADMINISTER)
    name = name.strip().lower()
    if not re.fullmatch("[a-z0-9]{1,30}", name):
        raise Invalid("A mask's name is up to 30 letters and digits, such as passport. It appears in each stand-in.")
    if not pattern and name not in PRESETS:
        raise Invalid(f"Give a pattern for {name}, or choose one of {', '.join(PRESETS)}.")
    try:
        pattern = patterns.check(pattern or PRESETS[name])
    except ValueError as error:
        raise Invalid(f"The pattern {error}.") from None
    # Masking these would take a stored conversation apart.
    if any(patterns.matches(pattern, word) for word in ("", "role", "user", "assistant", "tool_calls", "function")):
        raise Invalid("The pattern matches ordinary words, or nothing at all. Make it stricter.")
    if access.workspace.masks.exclude(name=name).count() >= MOST_MASKS:
        raise TooLarge(f"A workspace has at most {MOST_MASKS} masks.")
    access.audit("mask.set", name)
    return access.workspace.masks.update_or_create(name=name, defaults={"pattern": pattern})[0]


@transaction.atomic
def remove(access: Access, name: str) -> None:
    access.require(Permission.ADMINISTER)
    if not access.workspace.masks.filter(name=storable(name).lower()).delete()[0]:
        raise NotFound(f"This workspace has no mask named {name!r}. `pawl masks` lists them.")
    access.audit("mask.remove", name)


def preview(access: Access, text: str) -> str:
    """For admins only, because it lets a guess at a masked value be checked."""
    access.require(Permission.ADMINISTER)
    return masker_of(access.workspace).text(text)
