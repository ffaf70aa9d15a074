import json
import re

import pytest

from judging import calibration
from judging.models import Replay
from tests.frontend.test_pages import browser_of, text_of
from tests.judging.test_coverage import STORE, tracking
from tests.scenes import SHOP, add_traces, bless, drain, refund, shop_model
from tests.walking import MARKUP
from traces.models import Golden


def rows(prefix, *typed):
    fields = {f"{prefix}-{place}-{name}": value for place, row in enumerate(typed) for name, value in row.items()}
    return {f"{prefix}-TOTAL_FORMS": len(typed), f"{prefix}-INITIAL_FORMS": 0, **fields}


ASK_FIRST = rows("conduct", {"kind": "ask_first:call", "tool": "refund_order", "arguments": '{"order": 1}'})


@pytest.fixture
def browser(root):
    return browser_of(root)


def test_a_failed_trace_becomes_a_golden_that_is_not_fixed_yet(shop, browser, model_for):
    model_for(shop, shop_model)
    url = f"/w/shop/traces/{add_traces(shop, refund(1))[0].pk}/"
    buttons = re.findall(r"<button[^>]*>([^<]*)", browser.get(url).content.decode())
    assert [name for name in buttons if "bless" in name.lower()] == ["Bless"]
    assert "make a never-again golden" in text_of(browser.post(url, ASK_FIRST))
    made = browser.post(url, {**ASK_FIRST, "never_again": ""})
    calibration.start(shop)
    drain()
    for page in (made.url, "/w/shop/goldens/", "/w/shop/coverage/"):
        text = text_of(browser.get(page))
        assert ("not fixed yet" in text, "cannot reproduce" in text) == (True, False)
    assert "None of these both uses the skill and passes on main" in text
    assert "never again" in text_of(browser.get("/w/shop/traces/"))


def test_a_case_is_written_and_then_revised_without_losing_what_was_not_sent(shop, browser):
    form = {
        **ASK_FIRST,
        **rows("turns", {"text": "Refund\r\norder 1."}, {"text": ""}),
        **rows("results", {"tool": "get_order", "result": "20"}),
        **rows("facts", {"name": MARKUP, "value": "1"}),
    }
    broken = browser.post("/w/shop/goldens/write/", {**form, "conduct-0-arguments": "order=1"})
    assert "Write arguments like" in text_of(broken)
    assert "order 1." in text_of(broken)
    url = browser.post("/w/shop/goldens/write/", form).url
    page = browser.post(url, rows("criteria", {"kind": "words", "value": "Is polite"}), follow=True)
    version = Golden.objects.get().version
    assert (version.number, version.turns[0].text, version.cassette[0].result) == (2, "Refund\norder 1.", "20")
    assert (version.conduct[0].arguments, version.facts[0].name) == ({"order": 1}, MARKUP)
    assert "What tools answer get_order 20" in text_of(page)
    assert MARKUP.encode() not in page.content


def test_evals_are_imported_from_the_goldens_page(make_workspace, browser):
    cases = [{"prompt": "Refund order 1.", "expected_output": "A refund"}, {}]
    make_workspace({**SHOP, "skills/refunds/evals/evals.json": json.dumps({"evals": cases})})
    assert "Import evals" in text_of(browser.get("/w/shop/goldens/"))
    text = text_of(browser.post("/w/shop/goldens/evals/", follow=True))
    assert ("Imported 1 new case" in text, "case 2: It needs a" in text) == (True, True)


def test_coverage_shows_goldens_gaps_and_flakiness(make_workspace, browser, model_for, api_of, root):
    store = make_workspace(STORE)
    model_for(store, shop_model)
    bless(store, refund(1))
    (trace,) = add_traces(store, tracking(7))
    calibration.start(store)
    drain()
    Replay.objects.filter(pk=Replay.objects.earliest("pk").pk).update(outcome="fail")
    text = text_of(browser.get("/w/shop/coverage/"))
    for words in ("1 of 2 skills has no golden", "Where is parcel 7?", "used it", "Two replays disagree"):
        assert words in text
    survey = api_of(root).get("/api/v1/workspaces/shop/coverage/").json()
    assert survey["skills"][0]["suggested"] == [{"trace": trace.pk, "title": trace.title}]
    assert survey["goldens"][0]["flakiness"] == pytest.approx(2 / Replay.objects.count())


def test_a_command_agents_skills_are_unknown_not_uncovered(make_workspace, browser):
    make_workspace({**SHOP, "manifest.yaml": "agent:\n  command: python agent.py\n"})
    text = text_of(browser.get("/w/shop/coverage/"))
    assert ("every golden is replayed" in text, "not covered" in text) == (True, False)


def test_trigger_prompts_are_added_tried_and_removed(shop, browser):
    url = "/w/shop/coverage/triggers/"
    page = browser.post(url, {"skill": "refunds", "prompt": f"My order {MARKUP}", "should": "no"}, follow=True)
    assert "should not trigger refunds. Main routes it to refunds." in text_of(page)
    assert MARKUP.encode() not in page.content
    assert "Give the prompt" in text_of(browser.post(url, {"skill": "refunds"}, follow=True))
    browser.post(url, {"remove": shop.workspace.triggers.get().pk})
    assert not shop.workspace.triggers.exists()


def test_a_patrol_is_priced_and_started_from_the_page(shop, browser):
    bless(shop, refund(1))
    assert "40 replays" in text_of(browser.get("/w/shop/coverage/"))
    assert "/jobs/" in browser.post("/w/shop/coverage/patrol/", {"baseline": ""}).url
    assert "already under way" in text_of(browser.post("/w/shop/coverage/patrol/", follow=True))
