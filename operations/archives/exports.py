"""Writing one workspace to a file."""

import tempfile
from collections.abc import Collection
from functools import partial
from typing import IO

from django.conf import settings
from django.db.models import Model
from django.http import StreamingHttpResponse
from django.utils import timezone

from operations.archives import container, repositories, scope, stored, tables, upgrading
from operations.archives.container import Header, Row
from skills.repositories import repository_of
from traces import privacy
from workspaces.access import Access, Permission
from workspaces.downloads import zip_response
from workspaces.models import User


def write(access: Access, file: IO[bytes]) -> None:
    """Secrets stay sealed, so only this install can use them. Of accounts it holds the names alone."""
    access.require(Permission.ADMINISTER)
    workspace, repository, models = access.workspace, repository_of(access.workspace), scope.exported()
    access.audit("workspace.export")
    masking_key = privacy.masking_key(workspace).hex()
    header = Header(kind="workspace", migrations=upgrading.applied()[0], masking_key=masking_key)
    with container.writing(file, header) as writer:
        with repositories.frozen(lambda: [repository]) as refs:
            people: set[int] = set()
            for model, path in models.items():
                rows = model._base_manager.filter(**{path: workspace.pk})
                tables.dump(writer, rows, partial(_cut_loose, _outward(model, models), people))
            tables.dump(writer, User.objects.filter(pk__in=people), only=["id", "username"])
        repositories.dump(writer, repository.path, refs[repository.path])
        stored.dump(writer, stored.lasting(str(workspace.key)))


def download(access: Access) -> StreamingHttpResponse:
    """Written whole before it is sent, so that a failure is an error and a slow reader holds no snapshot open."""
    file = tempfile.TemporaryFile(dir=settings.PAWL_HOME)  # noqa: SIM115 - It outlives this call.
    write(access, file)
    return zip_response(file, f"{access.workspace.name}-{timezone.now():%Y-%m-%d}.pawl", file.tell())


def _outward(model: type[Model], exported: Collection[type[Model]]) -> dict[str, bool]:
    """The foreign keys that lead out of the workspace, and whether each names an account."""
    keys = (field for field in tables.fields_of(model) if field.is_relation)
    return {key.attname: key.related_model is User for key in keys if key.related_model not in exported}


def _cut_loose(outward: dict[str, bool], people: set[int], row: Row) -> Row:
    for column, is_account in outward.items():
        if not is_account:
            row[column] = None
        elif row[column]:
            people.add(row[column])
    return row
