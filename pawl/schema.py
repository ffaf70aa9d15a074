"""Bringing the database's tables up to date with the models."""

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def migrate() -> None:
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if not plan:
        return
    if connection.introspection.table_names():
        call_command("migrate", verbosity=0, interactive=False)
        return
    # Replaying every migration takes ten times as long, and a test shows that it ends in the same tables.
    with connection.schema_editor() as editor:
        editor.create_model(executor.recorder.Migration)
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        executor.recorder.migration_qs.bulk_create(
            executor.recorder.Migration(app=migration.app_label, name=migration.name) for migration, _ in plan
        )
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
