"""Making a new workspace from an export. All of it arrives, or none."""

import json
import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db.models import FileField, Model
from filelock import FileLock

from operations.archives import container, references, repositories, scope, settling, stored, tables, upgrading
from operations.archives.container import Damaged, Reader, Row
from operations.archives.ids import Shifts
from runtime import sealing
from skills.repositories import check_name, repository_of
from workspaces.access import Access, Actor
from workspaces.errors import Conflict, Forbidden, PawlError
from workspaces.models import Role, User, Workspace

_SEALED = re.compile(r"gAAAA[\w=-]+")


@dataclass(frozen=True)
class Imported:
    workspace: Workspace
    warnings: list[str]


def require_right(actor: Actor) -> User:
    user = actor.account("import workspaces")
    if not actor.is_instance_admin:
        raise Forbidden("Only an instance admin can import a workspace, as it may name addresses and commands.")
    return user


def read(actor: Actor, file: IO[bytes], name: str = "") -> Imported:
    """With no `name` it keeps the one that it had."""
    user, models = require_right(actor), scope.exported()
    with (
        container.reading(file, "workspace") as archive,
        upgrading.current(archive) as rows,
        FileLock(settings.PAWL_HOME / "import.lock"),  # Reserving ids would wait for another import, and block all.
        ExitStack() as undo,
    ):
        if len(found := tables.workspaces_in(rows)) != 1:
            raise Damaged("it should hold one workspace")
        [(old_key, old_name)] = found.items()
        new = Workspace(name=name or old_name, sealed_masking_key=sealing.seal(archive.header.masking_key))
        _check_free(new.name)
        path = repository_of(new).path
        repositories.load(archive, _only_repository(archive), path)
        undo.callback(shutil.rmtree, path)
        stored.load(archive, undo, str(old_key), str(new.key))
        os.sync()  # The rows come last, so that none names a file that a power cut lost.
        mover = _Mover(rows, Shifts(rows.header, models), old_key, new)
        with tables.loading():
            _check_free(new.name)
            for model in models:
                tables.load(model, mover.rows(model))
            workspace = Workspace.objects.get(key=new.key)
            warnings = mover.warnings() + settling.settle(workspace, mover.shifts)
            workspace.members.update_or_create(user=user, defaults={"role": Role.ADMIN})
            made = f"{archive.header.created_at:%Y-%m-%d %H:%M} UTC"
            Access(workspace, actor).audit("workspace.import", f"{old_name}, as exported at {made}")
        undo.pop_all()
    return Imported(workspace, warnings)


class _Mover:
    """Turns exported rows into this install's."""

    def __init__(self, archive: Reader, shifts: Shifts, old_key: uuid.UUID, new: Workspace) -> None:
        self._archive, self.shifts, self._old_key, self._new = archive, shifts, old_key, new
        self._names = {row.get("id"): str(row.get("username")) for row in archive.rows(User._meta.label)}
        here = {name.lower(): pk for pk, name in User.objects.values_list("pk", "username")}
        self._people = {id: here.get(name.lower()) for id, name in self._names.items()}
        self._unsealable: Counter[str] = Counter()

    def rows(self, model: type[Model]) -> Iterator[Row]:
        label, fields = model._meta.label, tables.fields_of(model)
        keys = {key.attname: key.related_model._meta.label for key in fields if key.related_model} | {"id": label}
        people = [key for key in fields if key.related_model is User]
        documents = [column for owner, column in references.PATHS if owner == label]
        files = [field.attname for field in fields if isinstance(field, FileField)]
        secrets = [field for field in fields if field.name.startswith("sealed_")]
        for row in self._archive.rows(label):
            for column, target in keys.items():
                if (id := row.get(column)) is not None:
                    row[column] = self._people.get(id) if target == User._meta.label else self.shifts(target, id)
            for column in documents:
                document = references.translated(label, column, json.loads(row[column]), self.shifts)
                row[column] = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
            for column in files:
                row[column] = self._moved(row[column])
            if model is Workspace:
                row |= {name: getattr(self._new, name) for name in ("name", "key", "sealed_masking_key")}
            if lost := [field for field in secrets if not self._unseals(row[field.attname])]:
                self._unsealable[str(model._meta.verbose_name_plural)] += 1
                row |= {field.attname: _SEALED.sub("", row[field.attname]) for field in lost}
            # A member with no account here is nothing, and nor is a connection with no address.
            if all(row[field.attname] or field.null or field.blank for field in (*people, *lost)):
                yield row

    def warnings(self) -> list[str]:
        found = []
        if strangers := sorted(name for id, name in self._names.items() if self._people[id] is None):
            found.append(f"These people have no account here, and so are not members: {', '.join(strangers)}.")
        if self._unsealable:
            kinds = ", ".join(f"{kind} ({count})" for kind, count in sorted(self._unsealable.items()))
            found.append(f"Secrets do not leave the install that sealed them. Set these again: {kinds}.")
        return found

    def _moved(self, name: str) -> str:
        if name and (f"/{self._old_key}/" not in name or ".." in Path(name).parts):
            raise Damaged(f"a row names the file {name!r}, which is not the workspace's")
        return name and name.replace(str(self._old_key), str(self._new.key))

    @staticmethod
    def _unseals(text: str) -> bool:
        try:
            for sealed in _SEALED.findall(text):
                sealing.unseal(sealed)
        except PawlError:
            return False
        return True


def _check_free(name: str) -> None:
    check_name(name)
    if Workspace.objects.filter(name__iexact=name).exists():
        raise Conflict(f"A workspace named {name!r} already exists. Give the import another name.")


def _only_repository(archive: Reader) -> str:
    return min(archive.sizes("repositories"), default="").partition("/")[0]
