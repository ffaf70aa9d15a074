"""Makes the manual's screenshots anew from the demo, whose model is simulated: `python -m bench.screenshots`."""

import tempfile
from pathlib import Path

from playwright.sync_api import Page

from bench.browser import chromium
from bench.data import ROOT
from bench.report import say
from bench.site import Site

PICTURES = ROOT / "docs" / "pictures"
WIDTH = 1100


def shoot(page: Page, name: str, height: int) -> None:
    page.locator("body:not(:has([data-socket])) > #keys").wait_for(state="attached")
    page.wait_for_load_state("networkidle")
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.screenshot(path=PICTURES / f"{name}.png")
    say(f"Wrote {PICTURES / name}.png")


def play(page: Page, agent: str, until: str) -> None:
    page.goto("/")
    page.get_by_role("form", name=agent).get_by_role("button").first.click()
    page.locator(until).first.wait_for()


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="pawl-pictures-") as home,
        Site(Path(home), demo=True) as site,
        chromium() as browser,
    ):
        page = browser.new_page(base_url=site.url)
        page.set_default_timeout(300_000)
        page.goto(site.sign_in_link)
        play(page, "Issue triage", until=".verdict.bad")
        shoot(page, "verdict", 810)
        play(page, "Currency converter", until=".drift")
        page.goto("/w/demo-currency/drift/")
        shoot(page, "drift", 402)
        play(page, "Ticket routing", until="text=The result met the gate")
        shoot(page, "run", 990)


if __name__ == "__main__":
    main()
