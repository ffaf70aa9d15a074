"""Logs and metrics."""

import logging
import sys

from pawl.settings.backends import DATABASES
from pawl.settings.environment import variable
from pawl.settings.web import SECRET_KEY
from workspaces.errors import Invalid

_FORMATTERS = {"json": "operations.logs.Json", "text": "operations.logs.Text"}
# Below WARNING these log whole requests: users' conversations, and webhooks' addresses, which are secrets.
_TALKATIVE = (
    "aiohttp", "anthropic", "boto3", "botocore", "git", "httpcore", "httpcore2", "httpx", "httpx2", "openai",
    "s3transfer", "snowflake", "urllib3", "websockets",
)  # fmt: skip

_format = variable("LOG_FORMAT", "text" if sys.stderr and sys.stderr.isatty() else "json").lower()
if _format not in _FORMATTERS:
    raise Invalid(f"PAWL_LOG_FORMAT is {_format!r}, but must be json or text.")
_level = logging.getLevelNamesMapping().get(variable("LOG_LEVEL", "WARNING").upper())
if _level is None:
    raise Invalid("PAWL_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")

PAWL_METRICS_TOKEN = variable("METRICS_TOKEN")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "pawl": {"()": _FORMATTERS[_format], "secrets": [SECRET_KEY, DATABASES["default"].get("PASSWORD") or ""]}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "pawl"}},
    "root": {"handlers": ["stderr"], "level": _level},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        **{name: {"level": max(_level, logging.WARNING)} for name in _TALKATIVE},
    },
}
