"""Finding one of a workspace's rows by the number in a URL."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from workspaces.errors import NotFound

M = TypeVar("M", bound=Model)


def one(rows: QuerySet[M], noun: str, **key: int) -> M:
    row = rows.filter(**key).first()
    if row is None:
        raise NotFound(f"This workspace has no {noun} {next(iter(key.values()))}.")
    return row
