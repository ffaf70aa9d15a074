"""The time and memory that a backup, a restore, an export, an import and retention take, as a workspace grows."""

import random
import re
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from bench import report
from bench.inside import scratch_home, work_off

if TYPE_CHECKING:
    from workspaces.access import Access

SIZES = (10_000, 100_000)
QUICK_SIZES = (1_000, 5_000)
WORDS_A_TRACE = 600
MOST_GROWTH_MIB = 20

Cost = tuple[float, float]
"""Seconds of this process's processor time, and the MiB by which its memory rose at the peak."""


def main() -> int:
    sizes = QUICK_SIZES if "--quick" in sys.argv else SIZES
    with scratch_home() as scratch:
        small, large = (_measure(scratch / str(size), size) for size in sizes)
    report.say(
        f"Generated traces of {WORDS_A_TRACE} words, on SQLite. Processor time, and the rise in memory at its peak.",
        report.table(
            ["Step", *(f"{size:,} traces" for size in sizes)],
            [(step, *(f"{it[step][0]:.1f} s, {it[step][1]:.0f} MiB" for it in (small, large))) for step in small],
        ),
    )
    growth = max(0.0, *(large[step][1] - small[step][1] for step in small))
    measure = f"Memory of any step at {sizes[1]:,} traces, over that at {sizes[0]:,}"
    wanted = f"At most {MOST_GROWTH_MIB} MiB more"
    return report.conclude([report.Target(measure, wanted, f"{growth:.0f} MiB", growth <= MOST_GROWTH_MIB)])


def _measure(folder: Path, size: int) -> dict[str, Cost]:
    from django.core.management import call_command
    from django.test import override_settings

    from operations import retention
    from operations.archives import backups, exports, imports

    folder.mkdir()
    call_command("flush", interactive=False)
    with (
        override_settings(PAWL_REPOSITORIES=folder / "repositories"),
        (folder / "backup").open("w+b") as backup,
        (folder / "export").open("w+b") as export,
    ):
        access = _workspace(size)
        costs = {"Backup": _cost(lambda: backups.write(backup)), "Export": _cost(lambda: exports.write(access, export))}
        call_command("flush", interactive=False)
        costs["Restore"] = _cost(lambda: backups.restore(backup, None))
        costs["Import"] = _cost(lambda: imports.read(access.actor, export, "copy"))
        retention.keep(access, 1)
        retention.start(access)
        costs["Retention of them all"] = _cost(work_off)
    assert [each.traces.count() for each in access.actor.workspaces().order_by("name")] == [0, size]
    return costs


def _workspace(size: int) -> "Access":
    from django.utils import timezone

    from skills.files import File
    from skills.repositories import create_workspace
    from traces.models import Trace
    from workspaces.access import Actor
    from workspaces.models import User

    access = create_workspace(Actor(User.objects.create_superuser("bench")), "bench", {"README.md": File(b"Work.\n")})
    chance, vocabulary = random.Random(0), [f"word{number}" for number in range(5_000)]

    def trace() -> Trace:
        words = chance.choices(vocabulary, k=WORDS_A_TRACE)
        facts = {"source": Trace.Source.CAPTURED, "title": words[0], "message_count": 1, "call_count": 0}
        messages = [{"role": "user", "content": " ".join(words)}]
        return Trace(workspace=access.workspace, messages=messages, words=" ".join(words[:150]), **facts)

    for _ in range(size // 100):
        Trace.objects.bulk_create([trace() for _ in range(100)])
    Trace.objects.update(created_at=timezone.now() - timedelta(days=2))
    return access


def _cost(step: Callable[[], object]) -> Cost:
    Path("/proc/self/clear_refs").write_text("5")  # Linux then measures the peak afresh.
    before, started = _peak(), time.process_time()
    step()
    return time.process_time() - started, _peak() - before


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


if __name__ == "__main__":
    sys.exit(main())
