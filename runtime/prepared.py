"""Querysets that are turned into SQL once, for the few that every rollout runs.

Django takes several times as long to build a query as the database takes to answer it, and a worker's
threads share one core. The decorated function is called once, with a placeholder for each argument, so
it may pass them to the ORM but not look at them. An argument that is compared must not be None.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models, transaction
from django.db.models import QuerySet, sql

Row = TypeVar("Row")
Change = tuple[QuerySet[Any], dict[str, Any]]
"""Some rows, and the values to give their fields."""

_FIELDS: dict[type, Any] = {
    UUID: models.UUIDField(),
    date: models.DateField(),
    datetime: models.DateTimeField(),
    Decimal: models.DecimalField(),
}


@dataclass(frozen=True)
class _Parameter:
    position: int
    column: Any = None
    """The field that it is assigned to, if it is."""

    def value(self, arguments: Sequence[Any], connection: Any) -> Any:
        value = arguments[self.position]
        if self.column:
            return self.column.get_db_prep_save(value, connection)
        return field.get_db_prep_value(value, connection) if (field := _FIELDS.get(type(value))) else value


class _Placeholder(models.Expression):
    def __init__(self, position: int, column: Any = None) -> None:
        super().__init__(column or models.IntegerField())  # The one type that any number can be added to.
        self.position, self.column = position, column

    def as_sql(self, *_: Any) -> Any:
        return "%s", [_Parameter(self.position, self.column)]


def select(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """For a function that returns a queryset. Calling it then returns the rows."""

    @cache
    def compiled(count: int) -> tuple[Any, Any, str, Sequence[Any]]:
        queryset = build(*map(_Placeholder, range(count)))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        text, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        compiler.get_converters = lambda _: converters
        return queryset, compiler, text, parameters

    def run(*arguments: Any) -> list[Row]:
        template, compiler, text, parameters = compiled(len(arguments))
        compiler, query = copy(compiler), copy(template.query)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: (text, _fill(parameters, arguments, compiler.connection))
        query.get_compiler = lambda *_, **__: compiler
        return list(template._iterable_class(QuerySet(template.model, query)))

    return run


def update(build: Callable[..., Change]) -> Callable[..., int]:
    """For a function that returns a change. Calling it then makes the change, and returns the number of rows."""

    @cache
    def compiled(count: int) -> Any:
        queryset, values = build(*map(_Placeholder, range(count)))
        column = queryset.model._meta.get_field
        query: Any = queryset.query.chain(sql.UpdateQuery)
        query.add_update_values(
            {
                name: _Placeholder(value.position, column(name)) if isinstance(value, _Placeholder) else value
                for name, value in values.items()
            }
        )
        return query.get_compiler(DEFAULT_DB_ALIAS).as_sql()

    def run(*arguments: Any) -> int:
        text, parameters = compiled(len(arguments))
        connection = connections[DEFAULT_DB_ALIAS]
        with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
            cursor.execute(text, _fill(parameters, arguments, connection))
            return int(cursor.rowcount)

    return run


def save(row: models.Model, *fields: str) -> None:
    """Like `row.save(update_fields=fields)`, but with no signals and nothing that its own `save` adds."""
    _saving(type(row), fields)(row.pk, *(row.serializable_value(name) for name in fields))


@cache
def _saving(model: Any, fields: tuple[str, ...]) -> Callable[..., int]:
    return update(lambda pk, *values: (model._base_manager.filter(pk=pk), dict(zip(fields, values, strict=True))))


def insert(row: models.Model) -> None:
    """Like `save` for a new row with an automatic id, but with no signals and nothing that its own `save` adds."""
    connection = connections[DEFAULT_DB_ALIAS]
    if not connection.features.can_return_columns_from_insert:  # SQLite before 3.35.
        row.save()
        return
    text, fields = _inserting(type(row))
    with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
        cursor.execute(text, [field.get_db_prep_save(field.pre_save(row, True), connection) for field in fields])
        [(row.pk,)] = cursor.fetchall()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _inserting(model: Any) -> tuple[str, list[Any]]:
    meta, quote = model._meta, connections[DEFAULT_DB_ALIAS].ops.quote_name
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns, values = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES ({values}) RETURNING {quote(meta.pk.column)}", fields


def _fill(parameters: Sequence[Any], arguments: Sequence[Any], connection: Any) -> list[Any]:
    return [each.value(arguments, connection) if isinstance(each, _Parameter) else each for each in parameters]
