"""Pawl's services in this process, on a scratch home, for benchmarks that time or steer what a job does."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_home() -> Iterator[Path]:
    """Yields a scratch folder. Import whatever needs Django inside the block."""
    with tempfile.TemporaryDirectory(prefix="pawl-bench-") as scratch:
        for name in [name for name in os.environ if name.startswith("PAWL_") and not name.startswith("PAWL_SANDBOX")]:
            del os.environ[name]
        os.environ |= {"PAWL_HOME": f"{scratch}/home", "DJANGO_SETTINGS_MODULE": "pawl.settings"}
        import django

        django.setup()
        from pawl import schema

        schema.migrate()
        yield Path(scratch)


def work_off() -> None:
    """Run every job that is ready, as a worker would."""
    from runtime.jobs import lifecycle, worker

    while ready := list(lifecycle.ready().order_by("pk").values_list("pk", flat=True)):
        for job in ready:
            worker.run(job)
