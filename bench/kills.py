"""Kills a team install's processes at random during a stream of edits: `python -m bench.kills`."""

import argparse
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random

import httpx2

from bench.report import Target, conclude, say, table
from tests.faults import audit
from tests.faults.tenant import HARM, Model, Tenant, eventually
from tests.faults.traps import Traps
from tests.team import Team

KILLS = 100
WORKERS = ("control", "worker-1", "worker-2")
VICTIMS = ("web", *WORKERS, "redis", "postgresql")
LEASE_SECONDS = 3
CALL_SECONDS = 0.3
MOVE_SECONDS = 0.3
HARMFUL = 0.15


@dataclass(frozen=True)
class Kill:
    victim: str
    in_verdict: bool
    in_merge: bool


def stream(tenant: Tenant, dice: Random, enough: threading.Event) -> None:
    """Send a trace and an edit, wait for the verdict, and approve the edit if it is held."""
    while not enough.is_set():
        with suppress(httpx2.TransportError):
            tenant.capture()
        if dice.random() < 0.2:
            tenant.import_traces([f"Imported {len(tenant.traces)}"])
        edit = tenant.submit(HARM if dice.random() < HARMFUL else "Be brief.")
        # A harmful edit that an outage has held stays held, or it would spoil main for the rest.
        while tenant.verdict(edit)["state"] == "held" and HARM not in tenant.verdict(edit)["diff"]:
            tenant.approve(edit)
        enough.wait(1)


def strike(team: Team, victim: str, dice: Random) -> Kill:
    time.sleep(dice.uniform(0.2, 2))
    [(in_verdict, in_merge)] = team.sql(
        "SELECT EXISTS (SELECT FROM skills_edit WHERE state = 'judging'),"
        " EXISTS (SELECT FROM skills_action WHERE NOT done AND ref = 'refs/heads/main')"
    )
    team.kill(victim)
    time.sleep(dice.uniform(0, 1))
    team.start(victim)
    wait_for_workers(team)
    return Kill(victim, in_verdict, in_merge)


def wait_for_workers(team: Team) -> None:
    """Or many kills would hit a process that is still starting, and so has no work to lose."""

    def has_reported(name: str) -> bool:
        process = team.processes[name]
        if process.poll() is not None:
            raise RuntimeError(f"{name} ended by itself:\n{team.log(name)[-4000:]}")
        return bool(team.sql("SELECT 1 FROM runtime_worker WHERE name LIKE %s", f"%-{process.pid}-%"))

    eventually(lambda: all(map(has_reported, WORKERS)))


def report(kills: list[Kill], tenants: list[Tenant], problems: list[str]) -> int:
    by_victim = {victim: [kill for kill in kills if kill.victim == victim] for victim in VICTIMS}
    rows = [
        (victim, len(each), sum(kill.in_verdict for kill in each), sum(kill.in_merge for kill in each))
        for victim, each in by_victim.items()
    ]
    edits = [edit for tenant in tenants for edit in tenant.rows("edits/")]
    states = ", ".join(f"{count} {state}" for state, count in Counter(edit["state"] for edit in edits).most_common())
    failures = Counter(job["error"] for tenant in tenants for job in tenant.rows("jobs/") if job["error"])
    say(
        table(["Killed", "Times", "With a verdict under way", "With main being moved"], rows),
        f"Pawl acknowledged {sum(len(tenant.edits) for tenant in tenants)} edits and "
        f"{sum(len(tenant.traces) for tenant in tenants)} traces. The edits ended as: {states}. "
        f"Jobs that failed: {failures.total()}.",
        *(f"- {count} times: {error}" for error, count in failures.items()),
        *(f"- {problem}" for problem in problems),
    )
    found = Counter(problem.partition(":")[0] for problem in problems)
    measures = {
        "Acknowledged work lost": found.pop("lost", 0),
        "Work doubled": found.pop("doubled", 0),
        "Disagreements between git and the database": found.pop("disagreeing", 0),
        "Work unfinished, or failed with no cause": found.total(),
    }
    return conclude([Target(measure, "0", str(count), not count) for measure, count in measures.items()])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the kills")
    parser.add_argument("--seed", default="report", help="draws the order and the pauses (default: %(default)s)")
    options = parser.parse_args()
    count, dice, enough = KILLS // 10 if options.quick else KILLS, Random(options.seed), threading.Event()
    victims = dice.sample(list(islice(cycle(VICTIMS), count)), count)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawl-bench-")))
        env = {"PAWL_LEASE_SECONDS": str(LEASE_SECONDS), "PATH": Traps(scratch, dawdle=MOVE_SECONDS).path}
        team = stack.enter_context(Team(scratch / "team", workers=2, env=env))
        tenants = [Tenant(stack, team.site, goldens=goldens, model=Model(CALL_SECONDS)) for goldens in (2, 2, 2, 0)]
        wait_for_workers(team)
        started = time.monotonic()
        with ThreadPoolExecutor(len(tenants)) as users:
            streams = [users.submit(stream, tenant, Random(dice.random()), enough) for tenant in tenants]
            try:
                kills = [strike(team, victim, dice) for victim in victims]
            finally:
                enough.set()
        for each in streams:
            each.result()
        say(
            "## Random kills during a stream of edits",
            f"{count} SIGKILLs in {time.monotonic() - started:.0f} s (seed `{options.seed}`), each followed by a "
            f"restart, while {len(tenants)} workspaces send edits and traces and approve what is held. The model is "
            f"simulated. Leases last {LEASE_SECONDS} s, and git waits {MOVE_SECONDS:g} s before and after it moves "
            "main, so that kills land there too.",
        )
        return report(kills, tenants, [problem for tenant in tenants for problem in audit.problems(tenant)])


if __name__ == "__main__":
    sys.exit(main())
