"""Calls that have been answered and not yet stored, kept on disk for the next process if this one is killed.

Nothing in them has been masked, so each is encrypted, with a key derived from the instance's secret key.
"""

import json
import os
import time
import uuid
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac

from runtime import roles
from runtime.dialects import routes
from runtime.models import ModelSetting
from runtime.upstreams import Upstreams
from traces.capture.admission import Pass
from traces.capture.witnessing import Witnessed
from workspaces.models import Workspace

_NONCE = 12
_PLAIN = ("task", "refusal", "is_translated", "simulated")


class Journal:
    def __init__(self) -> None:
        self._folder = Path(settings.PAWL_HOME) / "capture"
        self._cipher = AESGCM(salted_hmac("traces.capture.journal", "calls", algorithm="sha256").digest())

    def write(self, seen: Witnessed) -> None:
        """Not synced: the system outlives a killed process, and an agent should not wait for the disk."""
        head = {
            **{name: getattr(seen, name) for name in _PLAIN},
            "workspace": seen.by.workspace.key,
            "route": [seen.route.method, seen.route.path, seen.route.query],
            "setting": {name: getattr(seen.setting, name) for name in ("role", *roles.FIELDS)},
            "times": [time.time_ns(), seen.ended - seen.began],
            "request_bytes": len(seen.request),
        }
        content = b"".join([json.dumps(head, default=str).encode(), b"\n", seen.request, seen.answer])
        nonce = os.urandom(_NONCE)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / seen.key.hex).write_bytes(nonce + self._cipher.encrypt(nonce, content, None))

    def erase(self, key: uuid.UUID) -> None:
        with suppress(OSError):  # One that stays is found to be stored already.
            (self._folder / key.hex).unlink()

    def keys(self) -> list[uuid.UUID]:
        return [uuid.UUID(path.name) for path in self._folder.glob("[0-9a-f]" * 32)]

    def read(self, keys: list[uuid.UUID], ended: float) -> list[Witnessed]:
        """Oldest first. One that was half written, or whose workspace is gone, is erased."""
        passes: dict[str, Pass | None] = {}
        found = []
        for key in keys:
            try:
                sealed = (self._folder / key.hex).read_bytes()
                line, _, content = self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None).partition(b"\n")
            except (FileNotFoundError, ValueError, InvalidTag):
                self.erase(key)
                continue
            head = json.loads(line)
            if head["workspace"] not in passes:
                workspace = Workspace.objects.filter(key=head["workspace"]).first()
                passes[head["workspace"]] = Pass(workspace, Upstreams(workspace), {}, 0) if workspace else None
            method, path, query = head["route"]
            if not ((by := passes[head["workspace"]]) and (route := routes.find(method, path, query, {}))):
                self.erase(key)
                continue
            (when, seconds), size = head["times"], head["request_bytes"]
            seen = Witnessed(by, route, request=content[:size], key=key, **{name: head[name] for name in _PLAIN})
            seen.answer, seen.began, seen.ended = bytearray(content[size:]), ended - seconds, ended
            seen.setting = _setting(head["setting"])
            found.append((when, seen))
        return [seen for _, seen in sorted(found, key=lambda pair: pair[0])]


def _setting(values: dict[str, object]) -> ModelSetting:
    fields = (field for field in ModelSetting._meta.fields if field.name in values)
    return ModelSetting(**{field.name: field.to_python(values[field.name]) for field in fields})
