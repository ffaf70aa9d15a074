"""Making sure that a worker belongs to the same install as the server, before it takes a job.

With another secret key it would mask traces differently, and the difference would pass for a regression.
"""

import logging
import time
from contextlib import suppress

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from workspaces.errors import PawlError

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 60
_FOLDER = "installation"


def publish() -> bool:
    """Leave the server's mark in the storage. True if it replaces that of another secret key."""
    settings.PAWL_REPOSITORIES.mkdir(exist_ok=True)
    try:
        marks = _marks()
        if _own_mark() not in marks:
            default_storage.save(f"{_FOLDER}/{_own_mark()}", ContentFile(b"Workers know their server by this name.\n"))
        for mark in marks - {_own_mark()}:
            default_storage.delete(f"{_FOLDER}/{mark}")
    except OSError as error:
        raise PawlError(f"Cannot write to the storage: {error}") from None
    return bool(marks) and _own_mark() not in marks


def join(*, needs_git: bool) -> None:
    """Wait a while for a server that is starting too."""
    deadline, said = time.monotonic() + PATIENCE_SECONDS, ""
    while obstacle := _obstacle(needs_git):
        if time.monotonic() >= deadline:
            raise PawlError(obstacle)
        if obstacle != said:
            logger.warning("Waiting for the server. %s", said := obstacle)
        time.sleep(1)


def check_key() -> None:
    if (marks := _marks()) and _own_mark() not in marks:
        raise PawlError("The server has another secret key. Set PAWL_SECRET_KEY to what its `secret_key` file holds.")


def _obstacle(needs_git: bool) -> str:
    try:
        executor, marks = MigrationExecutor(connection), _marks()
    except OperationalError as error:
        connection.close()
        return f"Cannot open the database: {error}"
    except OSError as error:
        return f"Cannot read the storage: {error}"
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return "The database is not up to date. Check PAWL_DATABASE_URL, and start `pawl serve` of this version."
    if not marks:
        return "The server has not used this storage. Give it and its workers the same PAWL_STORAGE_URL."
    check_key()
    if needs_git and not settings.PAWL_REPOSITORIES.is_dir():
        raise PawlError(
            f"{settings.PAWL_HOME} is not the server's PAWL_HOME, and lacks the repositories that the control queue "
            "and the scheduler need. On another host, run `pawl worker --queue rollouts`."
        )
    return ""


def _marks() -> set[str]:
    with suppress(FileNotFoundError):
        return set(default_storage.listdir(_FOLDER)[1])
    return set()


def _own_mark() -> str:
    return salted_hmac("pawl.joining", "this install", algorithm="sha256").hexdigest()
