"""Runs the benchmarks and says which met their targets: `python -m bench [NAME...]`."""

import argparse
import os
import subprocess
import sys
import time

from bench.data import ROOT
from bench.report import MISSED, say, table

BENCHMARKS = [
    "gate",
    "level0",
    "latency",
    "damage",
    "cascade",
    "culprit",
    "erosion",
    "forking",
    "regressions",
    "banking77",
    "proxy",
    "importing",
    "folders",
    "shell_pairs",
    "hermes",
    "adapters",
    "metrics",
    "scorers",
    "evolving",
    "coevolution",
    "intents",
    "throughput",
    "pages",
    "dashboards",
    "kills",
    "backups",
    "starting",
]
"""Modules of this package. They run one at a time, because some measure time."""


def run(name: str) -> str:
    """Run a benchmark in a process of its own, passing its output on, and return how it ended."""
    command = [sys.executable, "-u", "-m", f"bench.{name}"]
    env = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
    missed = skipped = False
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        for line in process.stdout:
            print(line, end="", flush=True)
            # The exit status alone tells neither a miss from a crash, nor a skip from a success.
            missed |= line.startswith("|") and MISSED in line
            skipped |= line.startswith("Skipped:")
    if missed:
        return MISSED
    if process.returncode:
        return f"FAILED with status {process.returncode}"
    return "skipped" if skipped else "met"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or BENCHMARKS
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    rows = []
    for name in names:
        started = time.monotonic()
        rows.append((name, run(name), f"{time.monotonic() - started:.0f}"))
    say("## Summary", table(["Benchmark", "Targets", "Seconds"], rows))
    return 0 if all(ending in ("met", "skipped") for _, ending, _ in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
