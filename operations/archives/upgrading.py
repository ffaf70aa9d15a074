"""How a file from an earlier release opens: its rows go through the very migrations that an install would.

So a released migration is never edited or removed, and one that reshapes stored JSON does it in a RunPython.
"""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import ConnectionHandler

from operations.archives import container, tables
from operations.archives.container import Damaged, Header, Newer, Reader
from workspaces.errors import Conflict

Migration = tuple[str, str]


def applied() -> tuple[list[Migration], Apps]:
    """The migrations that the database has had, and its models. Right after an upgrade those are older ones."""
    loader = MigrationLoader(connection)
    had = sorted(name for name in loader.applied_migrations if name[0] in loader.migrated_apps)
    if unknown := _unknown(loader, had):
        raise Conflict(f"A newer release of Pawl has migrated this database ({unknown}). Use that release.")
    return had, apps if loader.graph.nodes.keys() <= set(had) else _models_after(loader, had)


@contextmanager
def current(archive: Reader) -> Iterator[Reader]:
    """The archive's tables in the shape that the models have today."""
    loader, had = MigrationLoader(None), archive.header.migrations
    if unknown := _unknown(loader, had):
        raise Newer(f"release {archive.header.release} has the migration {unknown}")
    if loader.graph.nodes.keys() <= set(had):
        _check_tables(archive, apps)
        yield archive
        return
    with (
        tempfile.TemporaryDirectory(dir=settings.PAWL_HOME, prefix="upgrading-") as folder,
        Path(folder, "tables.zip").open("w+b") as file,
    ):
        with _scratch_database(Path(folder, "tables.sqlite3")):
            _migrate(archive, _models_after(loader, had))
            header = Header(kind=archive.header.kind, migrations=list(loader.graph.nodes))
            with container.writing(file, header) as writer:
                for model in tables.models_of(apps):
                    tables.dump(writer, model._base_manager.all())
        with container.reading(file, header.kind) as upgraded:
            yield upgraded


def _migrate(archive: Reader, then: Apps) -> None:
    _check_tables(archive, then)
    with connection.schema_editor() as editor:
        for model in tables.models_of(then):
            if not model._meta.auto_created:
                editor.create_model(model)
    recorder = MigrationRecorder(connection)
    with tables.loading():
        for model in tables.models_of(then):
            tables.load(model, archive.rows(model._meta.label))
    for migration in archive.header.migrations:
        recorder.record_applied(*migration)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _scratch_database(path: Path) -> Iterator[None]:
    """It stands in as this thread's default, so that not even a careless migration can touch the real one."""
    options = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "OPTIONS": {"init_command": "PRAGMA synchronous=0"},
    }
    real, scratch = connections[DEFAULT_DB_ALIAS], ConnectionHandler({DEFAULT_DB_ALIAS: options})[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = scratch
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = real
        scratch.close()


def _models_after(loader: MigrationLoader, migrations: Collection[Migration]) -> Apps:
    return loader.project_state([name for name in migrations if name in loader.graph.nodes]).apps


def _unknown(loader: MigrationLoader, migrations: Collection[Migration]) -> str:
    return next((".".join(name) for name in migrations if name not in loader.disk_migrations), "")


def _check_tables(archive: Reader, registry: Apps) -> None:
    if strange := archive.header.tables.keys() - {model._meta.label for model in tables.models_of(registry)}:
        raise Damaged(f"its migrations make no table {min(strange)}")
