"""How pages, search and lists keep up as a workspace grows tenfold, and how a long trace and a long diff show.

Two real installs, one of each size, are asked in turn over HTTP, so that noise falls on both alike.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from bench.report import Target, conclude, say, table
from bench.site import Site

BATCH, CALLS_A_TRACE, GOLDENS = 500, 5, 50
TURNS, DIFF_LINES = 500, 5_000
AIM_MS, LONG_AIM_MS, SHOWN_AIM_MS = 200, 500, 2_000
LONG = (f"A trace of {TURNS} turns", f"Two of {TURNS} turns, side by side", f"A diff of {DIFF_LINES:,} lines")
SURVEYS = ("Coverage", "Suggestions")
"""These read and route a fixed number of whole traces."""


@dataclass(frozen=True)
class Install:
    site: Site
    pages: dict[str, dict[str, Any]]
    cookies: dict[str, str]

    def milliseconds(self, name: str) -> float:
        start = time.perf_counter()
        self.site.api.get(self.site.url + self.pages[name]["path"]).raise_for_status()
        return 1000 * (time.perf_counter() - start)


def paths(long: int, version: int, middle: int, page: int) -> dict[str, str]:
    shop, api = "/w/shop/", "/api/v1/workspaces/shop/"
    week_ago = (datetime.now(UTC) - timedelta(days=7)).date()
    return {
        "Home": "/",
        "Overview": shop,
        "Review queue": f"{shop}review/",
        "Edits": f"{shop}edits/",
        "An edit": f"{shop}edits/2/",
        "Goldens": f"{shop}goldens/",
        "Drift": f"{shop}drift/",
        "Jobs": f"{shop}jobs/",
        "Ledger": f"{shop}settings/ledger/",
        "Traces": f"{shop}traces/",
        "Traces, halfway down": f"{shop}traces/?page={page}-after-{middle}",
        "A trace": f"{shop}traces/{middle}/",
        "Search: a word in every trace": f"{shop}traces/?q=refund",
        "Search: a word in 2%": f"{shop}traces/?q=damaged",
        "Search: a word in one old trace": f"{shop}traces/?q=zeppelin",
        "Search: words that never meet": f"{shop}traces/?q=parcel+damaged",
        "Search: a prefix": f"{shop}traces/?q=parc*",
        "Search: a rare prefix": f"{shop}traces/?q=zepp*",
        "Search: a phrase": f"{shop}traces/?q=%22came+damaged%22",
        "Filter: metadata": f"{shop}traces/?q=reward%3D1",
        "Filter: a tool": f"{shop}traces/?q=tool:refund_order",
        "Filter: blessed": f"{shop}traces/?blessed=yes",
        "Filter: not blessed": f"{shop}traces/?blessed=no",
        "Filter: until a week ago": f"{shop}traces/?until={week_ago}",
        "REST: attention": "/api/v1/attention/",
        "REST: trends": f"{api}trends/",
        "REST: traces": f"{api}traces/",
        "REST: search": f"{api}traces/?search=damaged",
        "REST: edits": f"{api}edits/",
        "REST: jobs": f"{api}jobs/",
        "REST: ledger": f"{api}ledger/",
        **dict(zip(SURVEYS, (f"{shop}coverage/", f"{shop}traces/suggested/"), strict=True)),
        **dict(
            zip(LONG, (f"{shop}traces/{long}/", f"{shop}edits/2/goldens/{version}/", f"{shop}edits/1/"), strict=True)
        ),
    }


@contextmanager
def install(folder: Path, size: int, sqlite: bool) -> Iterator[Install]:
    from tests.team import Team

    with ExitStack() as stack:
        site = stack.enter_context(Site(folder)) if sqlite else stack.enter_context(Team(folder, workers=0)).site
        program = f"import django; django.setup(); from bench.pages_data import fill; fill({size})"
        env = site.env | {"DJANGO_SETTINGS_MODULE": "pawl.settings"}
        filled = json.loads(subprocess.check_output([sys.executable, "-c", program], env=env))
        site.api.cookies.update(filled["cookies"])
        yield Install(site, filled["pages"], filled["cookies"])


def shown_in_chromium(large: Install, chromium: str) -> dict[str, float]:
    """Milliseconds from asking for a long page until it is loaded and painted."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        page = browser.new_page(base_url=large.site.url)
        page.context.add_cookies([{"name": k, "value": v, "url": large.site.url} for k, v in large.cookies.items()])

        def once(name: str) -> float:
            page.goto(large.pages[name]["path"])
            painted = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
            return float(page.evaluate(painted))

        return {name: median(once(name) for _ in range(3)) for name in (LONG[0], LONG[2])}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="1,000 and 10,000 traces, and few requests")
    parser.add_argument("--sqlite", action="store_true", help="embedded mode, in place of PostgreSQL and Redis")
    options = parser.parse_args()
    sizes, repeats = ((1_000, 10_000), 5) if options.quick else ((10_000, 100_000), 30)
    with tempfile.TemporaryDirectory(prefix="pawl-bench-") as scratch, ExitStack() as stack:
        small, large = (stack.enter_context(install(Path(scratch, str(n)), n, options.sqlite)) for n in sizes)
        times = {
            # The first of each warms the server up.
            name: [(small.milliseconds(name), large.milliseconds(name)) for _ in range(repeats + 1)][1:]
            for name in small.pages
        }
        chromium = shutil.which("chromium")
        shown = shown_in_chromium(large, chromium) if chromium else {}

    medians = {name: [median(side) for side in zip(*pairs, strict=True)] for name, pairs in times.items()}
    p95 = {name: quantiles([ms for _, ms in pairs], n=20, method="inclusive")[-1] for name, pairs in times.items()}
    ratios = {name: after / before for name, (before, after) in medians.items()}
    queries = {name: (small.pages[name]["queries"], large.pages[name]["queries"]) for name in times}
    rows = [
        (name, *(f"{ms:.0f}" for ms in (*medians[name], p95[name])), f"{ratios[name]:.2f}", "{} / {}".format(*counts))
        for name, counts in queries.items()
    ]
    say(
        f"{'SQLite' if options.sqlite else 'PostgreSQL'}, with made-up traces of 8 messages. For each there is a "
        f"replay with its own trace and job, and {CALLS_A_TRACE} model calls. Milliseconds over {repeats} requests.",
        table(["Page", *(f"Median at {n:,}" for n in sizes), f"p95 at {sizes[1]:,}", "Ratio", "Queries"], rows),
    )
    worst, differing = max(ratios, key=ratios.__getitem__), [name for name, (a, b) in queries.items() if a != b]
    slowest = max((name for name in p95 if name not in (*LONG, *SURVEYS)), key=p95.__getitem__)

    def within(measure: str, ms: float, aim: int) -> Target:
        return Target(measure, f"{aim:,} ms", f"{ms:,.0f} ms", ms <= aim)

    return conclude(
        [
            Target(
                "Ten times the traces", "At most twice as slow", f"{ratios[worst]:.2f}: {worst}", ratios[worst] <= 2
            ),
            Target("Queries", "The same number", ", ".join(differing) or "The same", not differing),
            within(f"The slowest p95 ({slowest}), surveys and long pages apart", p95[slowest], AIM_MS),
            *(within(f"{name}, p95", p95[name], LONG_AIM_MS) for name in LONG),
            *(within(f"{name}, shown in Chromium", ms, SHOWN_AIM_MS) for name, ms in shown.items()),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
