"""Follows one run from many open dashboards, on a team install: `python -m bench.dashboards`."""

import argparse
import asyncio
import math
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import aiohttp

from bench.report import Target, conclude, say, table
from tests.faults.tenant import Model, Tenant
from tests.team import Team

DASHBOARDS = 200
TASKS = 1_000
CALL_SECONDS = 0.5
# As in live.js.
REFRESH_SECONDS = 0.2
PAUSE_PER_FETCH = 10
LONGEST_PAUSE = 10


@dataclass
class Dashboard:
    """What a browser does with a run's page: it follows the socket, and fetches the live part anew after events."""

    cookies: dict[str, str]
    heard: list[tuple[int, float]] = field(default_factory=list)
    """Each event's number, and when it came."""
    fetches: list[tuple[float, float]] = field(default_factory=list)
    """When each began, and when it ended."""
    failures: int = 0
    is_open: asyncio.Event = field(default_factory=asyncio.Event)
    _stale: asyncio.Event = field(default_factory=asyncio.Event)

    async def follow(self, url: str, socket: str, fragment: str) -> None:
        async with aiohttp.ClientSession(url, cookies=self.cookies, headers={"Origin": url}) as session:
            refetching = asyncio.create_task(self._refetch(session, fragment))
            while not await self._listen(session, socket):
                self.failures += 1
            refetching.cancel()

    async def _listen(self, session: aiohttp.ClientSession, socket: str) -> bool:
        """Returns whether the job has ended."""
        async with session.ws_connect(f"{socket}?after={self.heard[-1][0] if self.heard else 0}&batched=1") as stream:
            self.is_open.set()
            async for message in stream:
                self.heard += [(event["number"], time.time()) for event in message.json()]
                self._stale.set()
            return stream.close_code == aiohttp.WSCloseCode.OK

    async def _refetch(self, session: aiohttp.ClientSession, fragment: str) -> None:
        pause = REFRESH_SECONDS
        while await self._stale.wait():
            await asyncio.sleep(pause)
            self._stale.clear()
            asked = time.time()
            try:
                async with session.get(fragment, headers={"HX-Request": "true"}, allow_redirects=False) as answer:
                    await answer.read()
                    self.failures += answer.status != 200
            except aiohttp.ClientError:
                self.failures += 1
            self.fetches.append((asked, time.time()))
            pause = min(max(REFRESH_SECONDS, PAUSE_PER_FETCH * (time.time() - asked)), LONGEST_PAUSE)


async def watch(tenant: Tenant, run: dict[str, Any], dashboards: Sequence[Dashboard]) -> float:
    """Waits for every dashboard to close. Returns when the model began to answer, which is once all were open."""
    paths = f"/ws/{tenant.name}/jobs/{run['job']}/", f"/w/{tenant.name}/runs/{run['run']}/?live"
    async with asyncio.TaskGroup() as group:
        for dashboard in dashboards:
            group.create_task(dashboard.follow(tenant.url, *paths))
            await dashboard.is_open.wait()
        tenant.model.answering.set()
        return time.time()


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def spread(measure: str, seconds: Sequence[float]) -> list[str]:
    ranked = sorted(seconds)
    return [measure, *(f"{ranked[math.ceil(share * len(ranked)) - 1]:.2f}" for share in (0.5, 0.95, 1))]


def report(dashboards: Sequence[Dashboard], stored: dict[int, float], began: float) -> int:
    delays = [when - stored[number] for each in dashboards for number, when in each.heard if stored[number] > began]
    shown = [
        done - stored[number]
        for each in dashboards
        for number, when in each.heard
        if stored[number] > began and (done := next((end for asked, end in each.fetches if asked >= when), None))
    ]
    fetches = [end - asked for each in dashboards for asked, end in each.fetches]
    rows = [
        spread("From an event being stored to its reaching a dashboard", delays),
        spread("One fetch of the page's live part", fetches),
        spread("From an event being stored to the page showing it", shown),
    ]
    say(
        table(["Seconds", "Median", "95th percentile", "Slowest"], rows),
        f"The run stored {len(stored):,} events in {max(stored.values()) - began:.0f} s, and the dashboards "
        f"fetched {len(fetches):,} times.",
    )
    numbers = [[number for number, _ in each.heard] for each in dashboards]
    counts = {
        "Events lost": sum(len(stored.keys() - set(heard)) for heard in numbers),
        "Dashboards that got an event twice or out of order": sum(heard != sorted(set(heard)) for heard in numbers),
        "Dropped sockets and failed fetches": sum(each.failures for each in dashboards),
    }
    return conclude([Target(measure, "0", str(count), not count) for measure, count in counts.items()])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a run of a tenth of the tasks")
    share = 10 if parser.parse_args().quick else 1
    with ExitStack() as stack:
        team = stack.enter_context(Team(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawl-bench-"))))
        tenant = Tenant(stack, team.site, goldens=0, model=Model(CALL_SECONDS))
        browsers = (tenant.browser(stack, f"person-{number}") for number in range(DASHBOARDS))
        dashboards = [Dashboard(dict(browser.cookies)) for browser in browsers]
        tenant.model.stall()
        run = tenant.start_run(TASKS // share, budget=2 * TASKS // share)
        before = processor_seconds(team.processes["web"].pid)
        began = asyncio.run(watch(tenant, run, dashboards))
        spent = processor_seconds(team.processes["web"].pid) - before
        if error := tenant.job(run["job"])["error"]:
            raise RuntimeError(f"The run failed: {error}")
        events = tenant.rows(f"jobs/{run['job']}/events/")
        stored = {event["number"]: datetime.fromisoformat(event["created_at"]).timestamp() for event in events}
    say(
        "## Open dashboards during a run",
        f"{len(dashboards)} people, each signed in, follow one run through one web process. Each dashboard is a socket "
        f"that fetches the page's live part as live.js does; none is a browser. The model is simulated, and takes "
        f"{CALL_SECONDS:g} s a call. The dashboards, PostgreSQL, Redis and Pawl share {os.cpu_count()} cores. "
        f"The web process used {spent:.0f} s of processor time.",
    )
    return report(dashboards, stored, began)


if __name__ == "__main__":
    sys.exit(main())
