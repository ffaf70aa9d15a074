"""Backing up a whole install while it works, and restoring it on either database."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection
from django.utils.crypto import salted_hmac

from operations import retention
from operations.archives import container, repositories, stored, tables, upgrading
from operations.archives.container import Damaged, Header, Reader, Row
from skills.repositories import repository_of
from workspaces.errors import Conflict
from workspaces.models import User, Workspace
from workspaces.text import plural

LIVE_STATE = {"runtime.Worker", "runtime.Throttle"}

_KEY = "secrets/key"
_ROWS_A_REPORT = 1000

Report = Callable[[int, int], None]
"""Is told how many rows are restored, and of how many."""


@dataclass(frozen=True)
class Copied:
    header: Header
    warnings: list[str]


def write(file: IO[bytes], *, with_key: bool = True) -> Copied:
    migrations, registry = upgrading.applied()
    if not _has_tables():
        raise Conflict(
            "This database holds no install of Pawl. Run this on the server, with its PAWL_HOME and PAWL_DATABASE_URL."
        )
    workspaces, jobs = (registry.get_model(label)._base_manager for label in ("workspaces.Workspace", "runtime.Job"))
    named: set[str] = set()
    header = Header(kind="backup", migrations=migrations, key_check=_check_of(settings.SECRET_KEY))
    with container.writing(file, header) as writer:
        # Before the snapshot too, or a job that is open in it could end, and delete its upload, before the copy.
        early = stored.awaited(jobs.all())
        stored.dump(writer, early)
        with repositories.frozen(lambda: [repository_of(each) for each in workspaces.all()]) as refs:
            stored.dump(writer, stored.awaited(jobs.all()) - early)
            for model in tables.models_of(registry):
                if model._meta.label not in LIVE_STATE:
                    tables.dump(writer, model._base_manager.all())
                    named.update(stored.named_by(model._base_manager.all()))
        for path in refs:
            repositories.dump(writer, path, refs[path])
        stored.dump(writer, held := list(stored.lasting()))
        warnings = _about_lost_files(named, held)
        if with_key:
            writer.add_text(_KEY, settings.SECRET_KEY)
    return Copied(header, warnings)


def require_empty() -> None:
    """One account may be there, since a first start makes an admin."""
    if _has_tables() and (Workspace.objects.exists() or User.objects.count() > 1):
        raise Conflict(
            "This install already has workspaces or accounts, which a restore would replace. Nothing was changed. "
            "Restore into a new PAWL_HOME, and with PAWL_DATABASE_URL into an empty database."
        )


def restore(file: IO[bytes], adopt_key: Callable[[str], None] | None, report: Report | None = None) -> Copied:
    """Into a migrated database that nobody is using. `adopt_key` changes the secret key, if that can be done."""
    require_empty()
    with container.reading(file, "backup") as archive, upgrading.current(archive) as rows, ExitStack() as undo:
        key = _key_to_adopt(archive, can_adopt=adopt_key is not None)
        for path in _missing_repositories(archive, rows):
            repositories.load(archive, path.name, path)
            undo.callback(shutil.rmtree, path)
        stored.load(archive, undo)
        if key and adopt_key:
            undo.callback(adopt_key, settings.SECRET_KEY)
            adopt_key(key)
        os.sync()  # The rows come last, so that none names a file that a power cut lost.
        with tables.loading():
            _replace_rows(rows, report)
            warnings = [warning for each in Workspace.objects.all() for warning in retention.put_off(each)]
        undo.pop_all()
    return Copied(archive.header, warnings)


def _about_lost_files(named: set[str], held: list[str]) -> list[str]:
    """A few do not stop it, or an install that had lost one file could save none of the rest."""
    if not (lost := named.difference(held)):
        return []
    if lost == named:
        raise Conflict("The storage holds none of this install's files. Run this with the server's PAWL_STORAGE_URL.")
    return [
        f"The storage lacks {plural(len(lost), 'file')} that the database names, such as {min(lost)}, and so does "
        "this backup. Check PAWL_STORAGE_URL, and keep your older backups."
    ]


def _key_to_adopt(archive: Reader, can_adopt: bool) -> str:
    """Stored secrets and the stand-ins of masked values both depend on it."""
    if archive.header.key_check == _check_of(settings.SECRET_KEY):
        return ""
    if not archive.sizes("secrets"):
        raise Conflict("The backup was made without its secret key. Set PAWL_SECRET_KEY to the key that it had.")
    if not can_adopt:
        raise Conflict(
            "PAWL_SECRET_KEY is not the key that the backup's secrets are sealed with. "
            f"Unset it, or set it to that key, which `unzip -p FILE {_KEY}` prints."
        )
    if _check_of(key := archive.text(_KEY)) != archive.header.key_check:
        raise Damaged("its secret key is not the one that it was made with")
    return key


def _missing_repositories(archive: Reader, rows: Reader) -> list[Path]:
    """An install that moves to another database may keep its home, and so already have them."""
    paths = {repository_of(Workspace(key=key)).path for key in tables.workspaces_in(rows)}
    for path in Path(settings.PAWL_REPOSITORIES).resolve().glob("*.git"):
        if path not in paths or repositories.refs_of(path) != repositories.saved_refs(archive, path.name):
            raise Conflict(
                f"{path} holds work that the backup lacks. Nothing was changed. Restore into a new PAWL_HOME, "
                "or take a new backup with Pawl stopped."
            )
    return sorted(path for path in paths if not path.exists())


def _replace_rows(rows: Reader, report: Report | None) -> None:
    models = tables.models_of(apps)
    total, numbers = sum(table.rows for table in rows.header.tables.values()), count(1)

    def counted(label: str) -> Iterator[Row]:
        for row, done in zip(rows.rows(label), numbers, strict=False):
            yield row
            if report and (done % _ROWS_A_REPORT == 0 or done == total):
                report(done, total)

    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            tables.load(model, counted(model._meta.label))
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _has_tables() -> bool:
    return Workspace._meta.db_table in connection.introspection.table_names()


def _check_of(key: str) -> str:
    return salted_hmac("operations.archives", "the secret key", secret=key, algorithm="sha256").hexdigest()
