"""Columns that hold users' and models' text alike on SQLite and PostgreSQL."""

import json
from typing import Any

from django.db import models

from workspaces.text import encodable, storable


class DocumentField(models.Field):
    """JSON kept as text. Unlike jsonb it keeps key order and NUL, so a replay sees what was recorded."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        if value is None:
            return None
        return encodable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


class ProseField(models.TextField):
    """Text that may quote anything: an error, a title, a summary."""

    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        return storable(value) if isinstance(value, str) else value
