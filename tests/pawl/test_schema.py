from contextlib import contextmanager

import pytest
from django.core.management import call_command
from django.db import connection, connections

from pawl import schema

# Django's migration makes this wider than its model does. Pawl has no groups.
DJANGOS_OWN = ("auth_group_permissions", "id")


@pytest.fixture
def empty_database(transactional_db, settings, tmp_path):
    """Puts a new database, of the kind that the tests run on, in place of the default one."""
    settings.MIGRATION_MODULES = {}
    usual = connections["default"]

    @contextmanager
    def empty_database(name):
        connections["default"] = usual.copy()
        if usual.vendor == "postgresql":
            usual.cursor().execute(f"CREATE DATABASE {name}")
        connection.settings_dict["NAME"] = name if usual.vendor == "postgresql" else tmp_path / name
        try:
            yield
        finally:
            connection.close()
            connections["default"] = usual

    return empty_database


def tables():
    """All but the order of columns and the names of constraints, which depend on the way there."""
    look, found = connection.introspection, {}
    with connection.cursor() as cursor:
        for table in look.table_names():
            described = look.get_table_description(cursor, table)
            columns = sorted(repr(column) for column in described if (table, column.name) != DJANGOS_OWN)
            constraints = sorted(map(repr, look.get_constraints(cursor, table).values()))
            cursor.execute(f"SELECT COUNT(*) FROM {table}")
            found[table] = columns, constraints, cursor.fetchone()
    return found


def test_a_new_database_is_what_the_migrations_make_of_an_old_one(empty_database):
    with empty_database("upgraded"):
        call_command("migrate", "workspaces", "0001", verbosity=0)
        schema.migrate()
        upgraded = tables()
    with empty_database("fresh"):
        schema.migrate()
        assert tables() == upgraded
        schema.migrate()
        assert tables() == upgraded
    assert "judging_verdict" in upgraded
