"""Times a fresh clone of HEAD up to its first verdict, and then its warm starts: `python -m bench.starting`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from bench.data import ROOT
from bench.report import Target, conclude, say, table
from bench.site import Site
from pawl.demo.agents import TRIAGE
from pawl.demo.agents.agent import Agent, Scenario

FIRST_VERDICT_SECONDS = 120
WARM_START_SECONDS = 5


def play(site: Site, agent: Agent, scenario: Scenario) -> dict[str, Any]:
    """Submit one of the demo's scenarios, and return its verdict."""
    name = site.api.post("demo/copies/", json={"agent": agent.name}).raise_for_status().json()["workspace"]
    text = site.api.get(f"workspaces/{name}/files/{scenario.path}").raise_for_status().json()["text"]
    proposal = {"changes": {scenario.path: scenario.rewrite(text)}, "title": scenario.title}
    edit = site.api.post(f"workspaces/{name}/edits/", json=proposal).raise_for_status().json()["edit"]
    return site.verdict(name, edit, seconds=300)


def install(clone: Path) -> Path:
    """As the README says, with no package in any cache of this machine's."""
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), clone], check=True)
    uncached = os.environ | {"UV_NO_CACHE": "1", "PIP_NO_CACHE_DIR": "1"}
    subprocess.run(["make", "--silent", "install"], cwd=clone, env=uncached, check=True)
    return clone / ".venv/bin/pawl"


@contextmanager
def timed(seconds: dict[str, float], step: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    seconds[step] = time.monotonic() - started


def warm_start(site: Site) -> float:
    """Until a page has been served, which is also what loads the routes."""
    started = time.monotonic()
    with site:
        site.api.get(f"{site.url}/", follow_redirects=True).raise_for_status()
        return time.monotonic() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="run this checkout as it is, with one warm start")
    quick, load = parser.parse_args().quick, os.getloadavg()[0]
    steps: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="pawl-bench-") as scratch:
        with timed(steps, "Clone and `make install`"):
            program = None if quick else install(Path(scratch, "pawl"))
        site = Site(Path(scratch, "home"), demo=True, program=program)
        with timed(steps, "First start, with the demo"):
            site.start()
        try:
            with timed(steps, "First verdict, with its calibration"):
                verdict = play(site, TRIAGE, TRIAGE.scenarios[0])
        finally:
            site.stop()
        if verdict["decision"] != "BLOCK":  # A fault would end it early.
            raise RuntimeError(f"The demo's first edit was not blocked: {verdict['reason']}")
        warm = [warm_start(site) for _ in range(1 if quick else 5)]
    say(
        "## From a fresh clone to the first verdict",
        f"The model is simulated. {os.cpu_count()} cores, with a load of {load:.1f} beforehand. "
        + ("Nothing was installed." if quick else "The time to install depends on the link to the package index."),
        table(["Step", "Seconds"], [(step, f"{seconds:.1f}") for step, seconds in steps.items()]),
    )
    measures = [(f"Warm start to a served page, median of {len(warm)}", WARM_START_SECONDS, median(warm))]
    if not quick:
        measures.insert(0, ("Fresh clone to the first verdict", FIRST_VERDICT_SECONDS, sum(steps.values())))
    return conclude([Target(name, f"at most {aim} s", f"{took:.1f} s", took <= aim) for name, aim, took in measures])


if __name__ == "__main__":
    sys.exit(main())
