"""New ids for imported rows. Each table's move up by one amount, so their order holds and no map is kept."""

from collections.abc import Iterable

from django.db import connection, transaction
from django.db.models import Model

from operations.archives.container import Damaged, Header

_HIGHEST = 2**48
"""Far more rows than a table will hold, and far enough below 2**53 for JSON's readers."""


class Shifts:
    def __init__(self, header: Header, models: Iterable[type[Model]]) -> None:
        """Reserves the ids. Where they are free, as in a new install, rows keep their own."""
        self._ranges: dict[str, tuple[range, int]] = {}
        for model in models:
            if (table := header.tables.get(model._meta.label)) and table.highest:
                if not 0 < table.lowest <= table.highest < _HIGHEST:
                    raise Damaged(f"the ids of {model._meta.label} are out of range")
                ids = range(table.lowest, table.highest + 1)
                self._ranges[model._meta.label] = ids, _reserve(model._meta.db_table, ids)

    def __call__(self, label: str, id: int) -> int:
        """0, which no row has, for one that was not exported."""
        ids, shift = self._ranges.get(label, (range(0), 0))
        return id + shift if isinstance(id, int) and id in ids else 0


@transaction.atomic
def _reserve(table: str, ids: range) -> int:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT COALESCE(MAX(seq), 0) + 1 FROM sqlite_sequence WHERE name = %s", [table])
            shift = max(0, cursor.fetchone()[0] - ids[0])
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, ids[-1] + shift])
        else:
            name = connection.ops.quote_name(table)
            cursor.execute(f"LOCK TABLE {name} IN SHARE MODE")  # No insert takes an id between the next two steps.
            cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [name])
            shift = max(0, cursor.fetchone()[0] - ids[0])
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [name, ids[-1] + shift])
    return int(shift)
