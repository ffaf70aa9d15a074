"""Log lines, as text or JSON, with secrets taken out. Django's settings load this, so it imports no Django."""

import json
import logging
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from urllib.parse import quote, unquote

from skills import credentials

HIDDEN = "[hidden]"

_SHORTEST = 6
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}+:(?P<value>[^\s/]{1,500})@")
# Where the place alone says that it is a secret, however plain it looks.
_PLACES = [
    _URL_PASSWORD,
    re.compile(r"://(?P<value>[^\s:/@]{16,500}+)@"),
    re.compile(r"(?:/|%2F)(?:sign-in|invitations)(?:/|%2F)(?P<value>[\w-]{16,}+)"),
    re.compile(
        r"[?&](?:code|state|[\w-]{0,30}(?:key|token|secret|password|sig|signature|credential))=(?P<value>[^\s&\"']++)",
        re.IGNORECASE,
    ),
    re.compile(
        r"""(?:authorization|cookie|api[_-]?key|passw(?:or)?d)["']?[:=] ?b?(["']?)(?:(?:Bearer|Basic) )?"""
        r"""(?P<value>(?:(?<=["'])[^"'\n]++|[^\s"']++))""",
        re.IGNORECASE,
    ),
    re.compile(r"\b(?:Bearer |pawl_session=)(?P<value>[\w.+/=~-]{12,}+)"),
    re.compile(r"\b(?P<value>pawl_[\w-]{43}|gAAAAA[\w=-]++)"),
    re.compile(r"PRIVATE KEY-----(?P<value>[^-]{40,}+)"),
]


class Text(logging.Formatter):
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        """`secrets` are hidden wherever they occur, as are those in this process's environment."""
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")
        known = {*secrets, *(value for name, value in os.environ.items() if _is_secret(name, value))}
        known |= {found["value"] for text in os.environ.values() for found in _URL_PASSWORD.finditer(text)}
        spellings = {spelt for secret in known for spelt in (secret, unquote(secret), quote(secret, errors="replace"))}
        self._secrets = sorted((each for each in spellings if len(each) >= _SHORTEST), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        return self.hide(super().format(record))

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        found = [match for _, match in credentials.find(text, doubtful=True)]
        found += (match for place in _PLACES for match in place.finditer(text))
        parts, done = [], 0
        for start, end in sorted(match.span("value") for match in found):
            if start >= done:
                parts += [text[done:start], HIDDEN]
            done = max(done, end)
        return "".join([*parts, text[done:]])


class Json(Text):
    """One object a line, so that no message can forge another line."""

    def format(self, record: logging.LogRecord) -> str:
        request = getattr(record, "request", None)
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            "method": getattr(request, "method", None),
            "path": getattr(request, "path", None),
            "status": getattr(record, "status_code", None),
            "exception": record.exc_info and self.formatException(record.exc_info),
        }
        shown = {name: self.hide(it) if isinstance(it, str) else it for name, it in fields.items() if it}
        return json.dumps(shown, default=str)


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not value.startswith("/")  # Some name the place of a secret.
