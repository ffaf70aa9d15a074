"""Django's storage in an S3 bucket, failing as a folder does: with OSError."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from workspaces.limits import MIB


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise OSError(f"The bucket of PAWL_STORAGE_URL failed: {error}") from error


class Bucket(S3Storage):
    def get_default_settings(self) -> dict[str, Any]:
        client = Config(
            connect_timeout=5,
            retries={"mode": "standard", "total_max_attempts": 3},
            max_pool_connections=32,
            # Many servers that imitate S3 know nothing of its newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return {**super().get_default_settings(), "client_config": client, "max_memory_size": 8 * MIB}

    @cached_property
    def connection(self) -> Any:
        """One for all threads, as its client is safe to share. Each request has a new thread, and this is slow."""
        return super().connection

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> Any:
        stream = super()._open(name, mode)
        stream.seek(0)  # It downloads on first use, and a failure belongs here.
        return stream

    _save = _as_os_errors()(S3Storage._save)
    delete = _as_os_errors()(S3Storage.delete)
    exists = _as_os_errors()(S3Storage.exists)
    listdir = _as_os_errors()(S3Storage.listdir)
    size = _as_os_errors()(S3Storage.size)
