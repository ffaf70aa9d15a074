"""Pawl's own settings: its home, its workers and its sandbox."""

import os
from pathlib import Path

from pawl import home
from pawl.settings.environment import count, variable


def _site_url() -> str:
    address = home.read_address()
    return PAWL_PUBLIC_URL or (address.url if address else "")


PAWL_HOME = home.prepare()
PAWL_SECRETS = home.secrets_folder()
PAWL_PUBLIC_URL = variable("PUBLIC_URL").rstrip("/")
PAWL_SITE_URL = _site_url  # A function, as workers start before the server knows its port.
PAWL_MODEL = variable("MODEL")
PAWL_MODEL_CONCURRENCY = count("MODEL_CONCURRENCY", 8)
PAWL_ROLLOUT_SLOTS = count("ROLLOUT_SLOTS", 32)
PAWL_DATABASE_CONNECTIONS = count("DATABASE_CONNECTIONS", 10)
PAWL_WRAPPER = variable("WRAPPER")
PAWL_PULSE_FILE = variable("PULSE_FILE")
PAWL_LEASE_SECONDS = count("LEASE_SECONDS", 20)
PAWL_SANDBOX = variable("SANDBOX", "auto")
PAWL_SANDBOX_IMAGE = variable("SANDBOX_IMAGE")
PAWL_SANDBOX_READABLE = tuple(Path(path) for path in variable("SANDBOX_READABLE").split(os.pathsep) if path)
PAWL_DEMO = variable("DEMO") == "1"
PAWL_REPOSITORIES = PAWL_HOME / "repositories"
