"""Using a page by the Tab key, and what would keep someone from doing so."""

from playwright.sync_api import expect

_WATCH = """() => {
    const name = (element) => element.outerHTML.slice(0, 120);
    const controls = [...document.querySelectorAll("a[href], button, input, select, textarea, summary, [hx-get]")]
        .filter((each) => each.checkVisibility() && !each.matches(":disabled, [hx-trigger], [type=radio]"));
    const reached = new Set(), faults = [];
    let last, stays = 0;

    function flaw(stop) {
        const {outlineStyle, outlineWidth, outlineOffset, outlineColor} = getComputedStyle(stop);
        if (outlineStyle === "none" || parseFloat(outlineWidth) < 2 || outlineColor.endsWith(", 0)")) return "No mark";
        const box = stop.getBoundingClientRect(), reach = parseFloat(outlineWidth) + parseFloat(outlineOffset);
        const isShown = box.right > 0 && box.left < innerWidth && box.bottom > 0 && box.top < innerHeight;
        if (!isShown || box.width < 2) return "Out of sight";
        for (let around = stop.parentElement; around; around = around.parentElement) {
            const {top, bottom} = around.getBoundingClientRect();
            const clips = getComputedStyle(around).overflow !== "visible" && around.scrollHeight <= around.clientHeight;
            if (clips && (box.top - reach < top - 1 || box.bottom + reach > bottom + 1)) return "Mark cut off";
        }
    }

    window.tabbing = {
        step() {
            const stop = document.activeElement;
            if (stop === document.body) return "left";
            stays = stop === last ? stays + 1 : 0;
            last = stop;
            if (stop.type === "date" && stays && stays < 4) return;  // Its three parts and its picker are each a stop.
            if (reached.has(stop)) return stop.matches(".skip") ? "left" : `Trapped: ${name(stop)}`;
            reached.add(stop);
            if (flaw(stop)) faults.push(`${flaw(stop)}: ${name(stop)}`);
        },
        faults: () => [...faults, ...controls.filter((e) => !reached.has(e)).map((e) => `Not reached: ${name(e)}`)],
    };
}"""
_MOST_STOPS = 200


def stumbles(page):
    """Tab from the top of a page that has just loaded, until the focus leaves it."""
    page.evaluate(_WATCH)
    end = None
    while not end:
        page.keyboard.press("Tab")
        end = page.evaluate("tabbing.step()")
    return page.evaluate("tabbing.faults()") + ([] if end == "left" else [end])


def skip_to_content(page):
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to content")).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.locator("main :focus").count() == 1


def tab_to(page, control):
    for _ in range(_MOST_STOPS):
        if control.evaluate("(control) => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {control}")
