import pytest

from judging import culprits, reports, review
from skills import acting, edits
from skills.repositories import contents_of
from tests.scenes import SHOP, SKILL, adding, bless_terse, drain, files_of, judged, terse_model
from workspaces.errors import Conflict

PROMPT = "prompts/system.md"
DAMAGED = adding("```sh\nrm -rf ~/orders\n```")
POLITE = {PROMPT: SHOP[PROMPT] + "Be polite.\n"}


@pytest.fixture
def lower(shop, model_for):
    """An edit that is held, though its replays pass."""
    model_for(shop, terse_model)
    bless_terse(shop)
    return judged(shop, DAMAGED).edit


def folder(shop, *changes):
    edit = edits.submit(shop, files_of({path: text for texts in (SHOP, *changes) for path, text in texts.items()}))
    return settled(edit)


def fails_with_both(request):
    prompt = request.messages[0].text
    return "No." if "polite" in prompt and "rm -rf" in prompt else terse_model(request)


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
    model_for(shop, fails_with_both)
    folder(shop, POLITE)
    review.approve(shop, lower)
    assert (settled(lower).state, on_main(shop)) == ("reverted", (False, True))


def test_an_edit_blocked_only_on_top_of_a_rejected_one_gets_another_hearing(shop, lower, model_for):
    model_for(shop, fails_with_both)
    upper = folder(shop, DAMAGED, POLITE)
    assert upper.state == "reverted"
    acting.reject(shop, lower)
    assert (settled(upper).state, on_main(shop)) == ("merged", (False, True))


def test_a_line_added_right_below_a_held_one_is_stacked_on_it(shop, lower):
    assert folder(shop, {SKILL: DAMAGED[SKILL] + "Then rest.\n"}).parent == lower


def test_a_folder_that_takes_back_part_of_a_held_edit_stands_alone(shop, lower):
    mended = folder(shop, adding("```sh\nls ~/orders\n```"))
    assert (mended.parent, mended.state, settled(lower).state) == (None, "merged", "held")


def test_an_edit_held_by_an_outage_holds_nothing_up_and_is_superseded(shop, model_for):
    bless_terse(shop)
    stuck = folder(shop, adding("Be brief."))
    model_for(shop, terse_model)
    assert (stuck.state, folder(shop, adding("Be brief.\nBe kind.")).state) == ("held", "merged")
    assert settled(stuck).state == "superseded"


def test_approving_a_copy_of_a_held_edit_releases_those_above_the_original(shop, lower):
    upper = folder(shop, DAMAGED, POLITE)
    review.approve(shop, judged(shop, DAMAGED).edit)
    assert (settled(upper).state, settled(lower).state, on_main(shop)) == ("merged", "superseded", (True, True))


def test_the_rest_of_a_stacked_edit_keeps_what_has_merged_since(shop, lower):
    upper = folder(shop, DAMAGED, {PROMPT: "FORGET\n", "memory/kept.md": "Kept.\n"})
    judged(shop, {"memory/later.md": "Later.\n"})
    rest = settled(culprits.submit_rest(shop, upper))
    assert (rest.paths, rest.parent) == (["memory/kept.md"], lower)
    review.approve(shop, lower)
    assert settled(rest).state == "merged"
    assert contents_of(shop.workspace).memory == "Kept.\n\nLater."


def test_an_approval_of_one_damage_does_not_cover_another(make_workspace, model_for):
    table, rows = "skills/refunds/rates.toml", "[a]\nx = 1\n\n[b]\nx = 1\n\n[c]\nx = 1\n"
    shop = make_workspace(SHOP | {table: rows})
    model_for(shop, terse_model)
    bless_terse(shop)
    held = judged(shop, DAMAGED | {table: f"{rows}\n[z]\ny = 1\n"}).edit
    judged(shop, {table: f"[z]\ny = 2\n\n{rows}"})
    review.approve(shop, held)
    assert settled(held).state == "reverted"
