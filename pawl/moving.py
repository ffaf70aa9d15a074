"""What a backup and a restore need from the install around them: its lock, its tables and its key file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.conf import settings
from django.db import OperationalError
from filelock import FileLock, Timeout

from operations.archives import backups
from pawl import home, joining, schema
from pawl.settings.environment import variable
from skills.git_command import GitError
from workspaces.errors import Conflict, PawlError


def back_up(file: IO[bytes], *, with_key: bool) -> backups.Copied:
    joining.check_key()  # A scheduled command easily lacks the server's variables, and would save a useless key.
    with _naming_faults("backup"):
        return backups.write(file, with_key=with_key)


def restore(file: IO[bytes], report: backups.Report | None = None) -> backups.Copied:
    try:
        lock = FileLock(settings.PAWL_HOME / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise Conflict(
            f"`pawl serve` is using {settings.PAWL_HOME}. Stop it, or restore into a new PAWL_HOME."
        ) from None
    with lock, _naming_faults("restore"):
        backups.require_empty()  # Before migrating, which would change an install that is then refused.
        schema.migrate()
        restored = backups.restore(file, None if variable("SECRET_KEY") else _adopt_key, report)
        joining.publish()
    return restored


def _adopt_key(key: str) -> None:
    draft = home.secrets_folder() / "secret_key.new"
    draft.touch(0o600)
    with draft.open("w") as file:
        print(key, file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(draft.with_suffix(""))
    settings.SECRET_KEY = key


@contextmanager
def _naming_faults(work: str) -> Iterator[None]:
    try:
        yield
    except (OperationalError, GitError) as error:
        raise PawlError(f"The {work} failed, and nothing was lost: {error}") from None
