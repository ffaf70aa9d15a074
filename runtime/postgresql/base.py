import weakref
from functools import partial
from typing import Any

from django.conf import settings
from django.db.backends import utils
from django.db.backends.postgresql import base

from runtime.postgresql.pool import Pool

_pools: dict[str, Pool] = {}


class _Cursor(utils.CursorWrapper):
    db: "DatabaseWrapper"

    def __init__(self, cursor: Any, db: "DatabaseWrapper") -> None:
        super().__init__(cursor, db)
        db.open_cursors.add(self)

    def close(self) -> None:
        try:
            self.cursor.close()
        finally:
            self.db.open_cursors.discard(self)
            self.db.give_back()


class _DebugCursor(_Cursor, base.CursorDebugWrapper):
    pass


class DatabaseWrapper(base.DatabaseWrapper):
    """A thread borrows a connection for one statement or one transaction, so no session state outlives those.

    Django would leave each thread its own, and a worker has a hundred threads that are waiting for a model.
    """

    _is_connecting = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.open_cursors: weakref.WeakSet[_Cursor] = weakref.WeakSet()

    def connect(self) -> None:
        self._is_connecting = True
        try:
            super().connect()
        finally:
            self._is_connecting = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        address = str([conn_params.get(name) for name in ("host", "port", "user", "dbname")])
        self._pool = _pools.get(address) or _pools.setdefault(address, Pool(settings.PAWL_DATABASE_CONNECTIONS))
        connection = self._pool.take(partial(super().get_new_connection, conn_params))
        self._release = weakref.finalize(self, self._pool.release)  # Also if its thread ends without closing it.
        return connection

    def make_cursor(self, cursor: Any) -> _Cursor:
        return _Cursor(cursor, self)

    def make_debug_cursor(self, cursor: Any) -> _DebugCursor:
        return _DebugCursor(cursor, self)

    def get_autocommit(self) -> bool:
        """Django would connect in order to answer, and nothing would then give the connection back."""
        return self.connection is None or self.autocommit

    def set_autocommit(self, autocommit: bool, *arguments: Any, **options: Any) -> None:
        try:
            super().set_autocommit(autocommit, *arguments, **options)
        finally:
            self.give_back()

    def _set_autocommit(self, autocommit: bool) -> None:
        if self.connection.autocommit != autocommit:  # A borrowed one mostly has it right, and setting it is slow.
            super()._set_autocommit(autocommit)  # type: ignore[misc]

    def give_back(self) -> None:
        if self.autocommit and not (self.in_atomic_block or self.open_cursors or self._is_connecting):
            self._close()

    def close_pool(self) -> None:
        for pool in _pools.values():
            pool.close()

    def _close(self) -> None:
        if self.connection is None or not self._release.alive:
            return
        if self.in_atomic_block or self.open_cursors:  # Its borrower still has a hold on it.
            self.open_cursors.clear()
            self.connection.close()
        else:
            self._pool.keep(self.connection)
            self.connection = None
        self._release()
