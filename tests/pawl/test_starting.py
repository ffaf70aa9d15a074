import subprocess
import sys

import pytest

from pawl import client
from tests.data import ROOT

WORKER = "import django, pawl.celery; django.setup(); import pawl.workers"


@pytest.mark.parametrize(
    ("start", "slow"),
    [
        ("import pawl.cli", {"django", "numpy", "pydantic"}),
        (WORKER, {"aiohttp", "anthropic", "boto3", "openai", "rest_framework.views", "sqlglot"}),
    ],
    ids=["command", "worker"],
)
def test_a_process_starts_without_the_slow_libraries_that_it_may_never_need(start, slow):
    script = f"{start}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not slow & set(loaded.stdout.split())


def test_every_package_that_the_client_exports_from_is_marked_as_typed():
    for name in client.__all__:
        assert (ROOT / getattr(client, name).__module__.partition(".")[0] / "py.typed").is_file(), name
