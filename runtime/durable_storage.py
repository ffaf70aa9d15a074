"""Django's storage in a folder, where a file is whole and on the disk before any row can name it."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    def _save(self, name: str, content: File) -> str:
        draft = f"{name}.{uuid.uuid4().hex}.draft"
        try:
            super()._save(draft, content)  # type: ignore[misc]
            _sync(Path(self.path(draft)))
            # Two savers of one name bring the same bytes, since every name is a digest or random.
            Path(self.path(draft)).replace(self.path(name))
        finally:
            with suppress(OSError):  # Half a file would keep a full disk full.
                self.delete(draft)
        for folder in Path(name).parents:
            _sync(Path(self.location, folder))
        return name


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
