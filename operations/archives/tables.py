"""Rows out of one database and into another of either kind, with nothing recomputed and no signal sent."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, connection, transaction
from django.db.models import Field, Model, QuerySet, TextField
from django.db.models.functions import Cast

from operations.archives.container import Damaged, Reader, Row, Writer
from workspaces.limits import MIB
from workspaces.text import storable

_ROWS_AT_ONCE = 100
_BYTES_AT_ONCE = 4 * MIB


def models_of(registry: Apps) -> list[type[Model]]:
    """Every model with a table of its own, those behind many-to-many fields too."""
    found = registry.get_models(include_auto_created=True)
    return [model for model in found if model._meta.managed and not model._meta.proxy]


def fields_of(model: type[Model]) -> list[Field]:
    return [field for field in model._meta.local_concrete_fields if not field.generated]


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the database as the first one did, and no writer waits."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN")  # `atomic` would take the write lock.
        try:
            yield
        finally:
            connection.connection.rollback()


def dump(writer: Writer, rows: QuerySet[Any], change: Callable[[Row], Row] = dict, only: Sequence[str] = ()) -> None:
    fields = [field for field in fields_of(rows.model) if not only or field.attname in only]
    names = [field.attname for field in fields]
    # Documents and bit sets stay the text that they are stored as, so nothing is parsed or reordered.
    columns = [Cast(field.attname, TextField()) if _is_text(field) else field.attname for field in fields]
    found = rows.order_by("pk").values_list(*columns).iterator(_ROWS_AT_ONCE)
    written = (change(dict(zip(names, map(_plain, values), strict=True))) for values in found)
    writer.add_table(rows.model._meta.label, names, written)


def load(model: type[Model], rows: Iterable[Row]) -> None:
    """Inside `loading`. A column that the rows lack gets its default."""
    fields, quote = fields_of(model), connection.ops.quote_name
    columns, places = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    statement = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})"
    readers, known = [_reader(field) for field in fields], {field.attname for field in fields}
    batch: list[list[Any]] = []
    size = 0
    with connection.cursor() as cursor:
        for row in rows:
            if not known.issuperset(row):
                raise Damaged(f"{model._meta.label} has no column {min(row.keys() - known)}")
            batch.append([read(row) for read in readers])
            size += sum(len(value) if isinstance(value, str) else 50 for value in batch[-1])
            if size > _BYTES_AT_ONCE:
                cursor.executemany(statement, batch)
                batch, size = [], 0
        cursor.executemany(statement, batch)


@contextmanager
def loading() -> Iterator[None]:
    """One transaction. Foreign keys are tested as it commits, so tables can come in any order."""
    try:
        with transaction.atomic():
            yield
    except (IntegrityError, DataError, ValidationError, ValueError, TypeError, KeyError, OverflowError) as error:
        raise Damaged(f"its rows do not fit together ({error})") from error


def workspaces_in(archive: Reader) -> dict[UUID, str]:
    """Their names, by their keys."""
    try:
        return {UUID(row["key"]): str(row["name"]) for row in archive.rows("workspaces.Workspace")}
    except (KeyError, ValueError, TypeError, AttributeError):
        raise Damaged("a workspace has no key or name") from None


def _is_text(field: Field) -> bool:
    return field.get_internal_type() == "TextField"


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float | list | dict):
        return value
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _reader(field: Field) -> Callable[[Row], Any]:
    name, is_text, database = field.attname, _is_text(field), transaction.get_connection()

    def read(row: Row) -> Any:
        if name not in row:
            return field.get_db_prep_save(field.get_default(), database)
        value = row[name]
        if isinstance(value, str) and "\0" in value:  # SQLite takes it, and PostgreSQL does not.
            value = storable(value)
        return value if is_text or value is None else field.get_db_prep_save(field.to_python(value), database)

    return read
