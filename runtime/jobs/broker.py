"""Celery's filesystem transport, made safe against half-written messages and kept inside its folder."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    supports_fanout = False  # Keeps bindings in memory, not in a file that a kill could leave empty.

    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        folder = Path(self.transport_options["folder"])
        self.data_folder_in = self.data_folder_out = folder / "messages"
        self.drafts = folder / "drafts"
        for path in (self.data_folder_in, self.drafts):
            path.mkdir(parents=True, exist_ok=True)

    get_table = filesystem.virtual.Channel.get_table

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}_{uuid.uuid4().hex}.{queue}.msg"
        draft = self.drafts / name
        draft.write_text(dumps(payload), encoding="utf-8")
        draft.replace(self.data_folder_out / name)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        # Kombu's own passes each message through the temporary folder, and takes none while that is full.
        for path in sorted(self.data_folder_in.glob(f"*.{queue}.msg")):
            # Another reader may delete it first, and a power cut may have left it empty.
            with suppress(FileNotFoundError, ValueError):
                message = path.read_bytes()
                path.unlink()
                return loads(message)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
