import pytest

from judging import reports, review
from skills import acting, edits
from skills.repositories import contents_of
from tests.scenes import SHOP, SKILL, adding, bless, drain, files_of, judged, refund, shop_model
from workspaces.errors import Conflict

PROMPT = "prompts/system.md"
DAMAGED = adding("```sh\nrm -rf ~/orders\n```")
POLITE = {PROMPT: SHOP[PROMPT] + "Be polite.\n"}


@pytest.fixture
def lower(shop, model_for):
    """An edit that is held, though its replays pass."""
    model_for(shop, shop_model)
    bless(shop, refund(1), refund(2))
    return judged(shop, DAMAGED).edit


def folder(shop, *changes):
    edit = edits.submit(
        shop, files_of({path: text for texts in (SHOP, *changes) for path, text in texts.items()})
    )
    return settled(edit)


def settled(edit):
    drain()
    edit.refresh_from_db()
    return edit


def on_main(shop):
    main = contents_of(shop.workspace)
    return "rm -rf" in main.text(SKILL), "polite" in main.text(PROMPT)


def test_an_edit_beside_a_held_one_merges_without_it(shop, lower):
    assert (folder(shop, POLITE).state, on_main(shop)) == ("merged", (False, True))


def test_an_edit_on_top_of_a_held_one_waits_for_it_and_follows_it_in_at_no_cost(shop, lower):
    upper = folder(shop, DAMAGED, POLITE)
    assert (upper.paths, upper.state, upper.verdicts.latest().cause) == ([PROMPT], "held", "stacked")
    with pytest.raises(Conflict, match="built on edit 1"):
        review.approve(shop, upper)
    paid = reports.counts_of(upper)

    review.approve(shop, lower)
    assert (settled(upper).state, on_main(shop)) == ("merged", (True, True))
    assert reports.counts_of(upper) == paid


def test_rejecting_an_edit_judges_those_above_it_again_without_it(shop, lower):
    upper = folder(shop, DAMAGED, POLITE)
    acting.reject(shop, lower)
    assert (settled(upper).state, upper.verdicts.count(), on_main(shop)) == ("merged", 2, (False, True))


def test_an_edit_that_needs_the_rejected_one_is_held_as_a_conflict(shop, lower):
    upper = judged(shop, {SKILL: DAMAGED[SKILL] + "Then rest.\n"}, base=lower.commit).edit
    acting.reject(shop, lower)
    verdict = settled(upper).verdicts.latest()
    assert (upper.state, verdict.cause, SKILL in verdict.reason) == ("held", "conflict", True)


def test_an_edit_sent_while_the_one_beneath_is_judged_loses_only_that_ones_harm(shop, lower):
    harmful = edits.submit(shop, files_of(SHOP | adding("FORGET")))
    upper = folder(shop, adding("FORGET"), POLITE)
    assert (settled(harmful).state, upper.state) == ("reverted", "merged")
    assert "FORGET" not in contents_of(shop.workspace).text(SKILL)


def test_an_approval_on_an_older_main_is_checked_again_and_then_merges(shop, lower, root):
    folder(shop, POLITE)
    review.approve(shop, lower)
    assert on_main(shop) == (False, True)
    assert (settled(lower).state, on_main(shop)) == ("merged", (True, True))
    assert (lower.actions.last().kind, lower.actions.last().user) == ("approve", root)


def test_an_approval_does_not_cover_harm_that_shows_only_on_the_new_main(shop, lower, model_for):
    def model(request):
        prompt = request.messages[0].text
        return "No." if "polite" in prompt and "rm -rf" in prompt else shop_model(request)

    model_for(shop, model)
    folder(shop, POLITE)
    review.approve(shop, lower)
    assert (settled(lower).state, on_main(shop)) == ("reverted", (False, True))
