"""Opening pages in Chromium, and what would keep someone from using one."""

from functools import cache

from bench import browser
from tests.data import ROOT, unavailable

AXE = ROOT / ".venv-programs/node_modules/axe-core/axe.min.js"
PHONE = {"width": 375, "height": 740}
_FIND = """async (options) => (await axe.run({...options, resultTypes: ["violations"]})).violations
    .filter(({impact}) => ["serious", "critical"].includes(impact))
    .flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html.slice(0, 160)} ${node.failureSummary}`))"""


def chromium():
    if browser.program() is None:
        unavailable(browser.MISSING)
    return browser.chromium()


@cache
def _axe():
    if not AXE.exists():
        unavailable("axe-core is missing; `.ci/run packages` installs it")
    return AXE.read_text()


def barriers(page):
    """Axe's serious and critical findings, in the light and then on a phone in the dark, where all must fit."""
    page.evaluate(f"{_axe()}; null")
    found, desk = page.evaluate(_FIND, {}), page.viewport_size
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    found += page.evaluate(_FIND, {"runOnly": ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]})
    if (width := page.evaluate("document.documentElement.scrollWidth")) > PHONE["width"]:
        found.append(f"The page is {width} pixels wide on a phone.")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(desk)
    return found
