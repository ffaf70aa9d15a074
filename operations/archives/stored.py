"""The files in Django's storage, which may be a folder or a bucket."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db.models import FileField, QuerySet, TextField
from django.db.models.functions import Cast

from operations.archives.container import Damaged, Reader, Writer
from runtime.models import Job
from traces.folders import blobs
from traces.models import Blob
from workspaces.errors import Conflict
from workspaces.models import Workspace

UPLOADS = "uploads"
"""Its files are deleted as soon as they are used. Those that last are named FOLDER/WORKSPACE_KEY/…"""

_REWRITTEN_AT_START = "installation"
_UPLOAD = re.compile(rf'"({UPLOADS}/\w+)"')


def lasting(key: str = "") -> Iterator[str]:
    """The names of one workspace's files, or of everyone's."""
    for folder in _listing("")[0]:
        if folder not in (UPLOADS, _REWRITTEN_AT_START):
            yield from _walk(f"{folder}/{key}" if key else folder)


def awaited(jobs: QuerySet[Job]) -> set[str]:
    """The uploads that open jobs have yet to read."""
    payloads = jobs.filter(state__in=Job.OPEN, parent=None).values_list(Cast("payload", TextField()), flat=True)
    return {name for payload in payloads for name in _UPLOAD.findall(payload)}


def named_by(rows: QuerySet[Any]) -> Iterator[str]:
    for field in rows.model._meta.fields:
        if isinstance(field, FileField):
            yield from filter(None, rows.values_list(field.name, flat=True))
    if rows.model._meta.label == Blob._meta.label:
        for key, pack in rows.values_list("workspace__key", "pack").distinct():
            yield blobs.pack_name(Workspace(key=key), pack)


def dump(writer: Writer, names: Iterable[str]) -> None:
    for name in names:
        try:
            file = default_storage.open(name)
        except FileNotFoundError:  # An upload whose job has ended, or a pack that retention gave up a day ago.
            continue
        with file:
            writer.add(f"storage/{name}", file)


def load(archive: Reader, undo: ExitStack, old_key: str = "", new_key: str = "") -> None:
    """With the keys, one workspace's files. `undo` is told how to take back each that is written."""
    for name, size in archive.sizes("storage").items():
        parts = name.split("/")
        if not parts[-1]:
            continue
        if {"", ".", ".."} & set(parts) or "\\" in name or (old_key and parts[1:2] != [old_key]):
            raise Damaged(f"the stored file {name!r} lies outside its folder")
        target = name.replace(old_key, new_key, 1)
        if default_storage.exists(target):
            if default_storage.size(target) == size:  # The install is moving, and its storage stays.
                continue
            raise Conflict(f"The storage already holds another {target}. Nothing was changed. Use an empty storage.")
        undo.callback(default_storage.delete, target)
        with archive.open(f"storage/{name}") as member:
            file = File(member)
            file.size = size
            default_storage.save(target, file)


def _walk(folder: str) -> Iterator[str]:
    folders, files = _listing(folder)
    yield from (f"{folder}/{name}" for name in files if not name.endswith(".draft"))  # Still being written.
    for name in folders:
        yield from _walk(f"{folder}/{name}")


def _listing(folder: str) -> tuple[list[str], list[str]]:
    with suppress(FileNotFoundError):
        return default_storage.listdir(folder)
    return [], []
