"""Celery's filesystem transport, made safe against a reader that finds a message half written."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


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

    def _put(self, queue: str, message: Any, **options: Any) -> None:
        name = f"{time.time_ns()}_{uuid.uuid4().hex}.{queue}.msg"
        draft = self.drafts / name
        draft.write_text(dumps(message), encoding="utf-8")
        draft.replace(self.data_folder_out / name)


class Transport(filesystem.Transport):
    Channel = Channel
