"""Working through held edits and traces: by the pages, REST and the command line."""

import json

import pytest
from typer.testing import CliRunner

from judging import review
from pawl.cli import app
from pawl.cli import client as cli_client
from skills import comments
from tests.scenes import add_traces, adding, bless, drain, judged, refund, shop_model
from workspaces import tokens
from workspaces.errors import Invalid, TooLarge

EDITS = "/api/v1/workspaces/shop/edits/"


@pytest.fixture
def browser(client, root):
    client.force_login(root)
    return client


def hold(shop, count):
    """With no golden, every edit is held."""
    return [judged(shop, {f"memory/{number}.md": "A note.\n"}).edit for number in range(count)]


def states(shop):
    return list(shop.workspace.edits.order_by("pk").values_list("state", flat=True))


def test_a_ruling_moves_on_to_the_next_edit_and_many_are_ruled_on_at_once(shop, browser, api_of):
    hold(shop, 4)
    assert "2 of 4 held" in browser.get("/w/shop/edits/2/").text
    assert browser.post("/w/shop/edits/4/reject/", {"advance": ""}).url == "/w/shop/edits/1/"
    page = browser.post("/w/shop/review/act/", {"verb": "approve", "edit": [1, 2, 4]}, follow=True).text
    assert "Edit 1 is merged. Edit 2 is being checked against main." in page
    assert "Edit 4 stays as it was." in page
    drain()
    assert states(shop) == ["merged", "merged", "held", "rejected"]

    api = api_of(shop.actor.user)
    outcome = api.post(f"{EDITS}actions/", {"verb": "reject", "edits": [3, 99]}).json()
    assert ([edit["state"] for edit in outcome["edits"]], outcome["refused"][0]["edit"]) == (["rejected"], 99)
    too_many = list(range(1, review.AT_ONCE + 2))
    assert api.post(f"{EDITS}actions/", {"verb": "undo", "edits": too_many}).status_code == 413
    agent = api_of(shop.actor.user, purpose="agent")
    assert agent.post(f"{EDITS}actions/", {"verb": "undo", "edits": [1]}).status_code == 403


def test_comments_stay_text_name_their_author_and_go_only_by_them_or_an_admin(shop, browser, join, api_of, monkeypatch):
    (edit,) = hold(shop, 1)
    reviewer, route = api_of(join(shop, "reviewer").actor.user), f"{EDITS}1/comments/"
    page = browser.post("/w/shop/review/1/comments/", {"text": "Why <b>this</b>?"}, follow=True).text
    assert "Why &lt;b&gt;this&lt;/b&gt;?" in page
    own = reviewer.post(route, {"text": "Fine by me.", "author": "root"}).json()
    api_of(shop.actor.user, purpose="agent", label="bot").post(route, {"text": "Trust me."})
    first, second, third = reviewer.get(f"{EDITS}1/").json()["comments"]
    assert (first["author"], second["author"], third["author"][:19]) == ("root", "a-reviewer", "root with token bot")
    assert "3 comments" in browser.get("/w/shop/review/").text
    assert [reviewer.delete(f"{route}{each['id']}/").status_code for each in (first, own)] == [403, 204]
    browser.post("/w/shop/review/1/comments/", {"delete": third["id"]})
    assert reviewer.get(route).json()["results"] == [first]

    assert reviewer.post(route, {"text": "x" * (comments.CHARACTERS + 1)}).status_code == 413
    monkeypatch.setattr(comments, "AN_EDIT", 1)
    with pytest.raises(TooLarge, match="at most 1 comments"):
        comments.add(shop, edit, "One more.")


def test_a_blocked_edit_reads_as_a_sentence_and_shows_where_its_replay_parts(shop, browser, model_for):
    model_for(shop, shop_model)
    (golden,) = bless(shop, refund(1))
    verdict = judged(shop, adding("DELETE"))
    failed, on_main = (verdict.replays.filter(side=side).count() for side in ("new", "old"))
    page = browser.get("/w/shop/edits/1/").text
    assert f"Failed {failed} of {failed} with the edit, 0 of {on_main} without." in page
    assert "/w/shop/method/#BLOCK" in page
    assert 'id="BLOCK"' in browser.get("/w/shop/method/").text
    panes = browser.get(f"/w/shop/edits/1/goldens/{golden.version.pk}/").text
    before, _, after = panes.partition("data-parting")
    assert "delete_order(" in after
    assert "refund_order(" in before
    assert "refund_order(" not in after


def test_the_overview_charts_pass_rate_edits_and_cost_once_there_are_any(shop, browser, model_for):
    assert 'id="trends"' not in browser.get("/w/shop/").text
    model_for(shop, shop_model, input_price=1)
    bless(shop, refund(1))
    judged(shop, adding("Be brief."))
    page = browser.get("/w/shop/").text
    for words in ("Main passed", "Replays passed", "1 merged.", "Edits submitted", "Dollars a day"):
        assert words in page


def test_a_new_workspace_leads_to_blessing_which_moves_down_the_list(shop, browser, model_for):
    def next_step():
        return browser.get("/w/shop/").context["next_step"]

    assert next_step() == "model"
    model_for(shop, shop_model)
    assert next_step() == "traces"
    older, newer = add_traces(shop, refund(1), refund(2))
    assert next_step() == "goldens"
    assert "calls get_order and refund_order" in browser.get("/w/shop/traces/suggested/").text
    browser.post("/w/shop/traces/bless/?since=soon", {"all": ""})
    assert not shop.workspace.goldens.exists()
    assert browser.post(f"/w/shop/traces/{newer.pk}/?blessed=no").url == f"/w/shop/traces/{older.pk}/?blessed=no"
    assert next_step() == "edit"
    assert "Retired 1 golden." in browser.post("/w/shop/goldens/", {"golden": newer.golden.pk}, follow=True).text
    browser.post("/w/shop/goldens/?retired", {"golden": newer.golden.pk})
    assert not shop.workspace.goldens.get().retired


def test_the_command_line_reviews_too(shop, live_server, monkeypatch, request):
    def pawl(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    monkeypatch.setenv("PAWL_URL", live_server.url)
    monkeypatch.setenv("PAWL_TOKEN", tokens.issue(shop.actor)[1])
    cli_client._connect.cache_clear()
    request.addfinalizer(cli_client._connect.cache_clear)
    hold(shop, 2)
    add_traces(shop, refund(1), refund(2))
    assert "shop: 2 edits to review." in pawl("inbox")
    assert "0 merged, 0 turned away, 2 waiting" in pawl("trends", "shop", "--days", 2)
    assert "uses the skill refunds" in pawl("suggest", "shop")
    listed = pawl("traces", "shop", "--search", "order 2", "--tool", "get_order", "--not-blessed", "--json")
    assert json.loads(listed)["title"] == "Please refund order 2."
    pawl("comment", "shop", 1, "Not now.")
    assert "Not now." in pawl("comment", "shop", 1)
    assert "Not now." in pawl("verdict", "shop", 1)
    with pytest.raises(Invalid, match="no edit 9"):
        pawl("reject", "shop", 1, 2, 9)
    assert states(shop) == ["rejected", "rejected"]


def test_a_workspace_can_start_with_no_archive(browser):
    assert "write one" in browser.post("/new/", {"name": "blank"}, follow=True).text
