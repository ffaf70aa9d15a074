import subprocess
import sys

import pytest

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
