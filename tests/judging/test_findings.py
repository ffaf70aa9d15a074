"""What a verdict finds beyond pass and fail: damage, fixes, the hunk at fault, and a change of model."""

import pytest

from judging import culprits, reports, review
from runtime import roles
from runtime.chat import Message
from skills import acting
from skills.repositories import contents_of
from tests.scenes import (
    SHOP,
    SKILL,
    add_traces,
    adding,
    bless,
    bless_terse,
    called,
    drain,
    judged,
    refund,
    shop_model,
    terse_model,
)
from traces import cases, goldens
from workspaces.errors import Conflict, Forbidden

WIPES = "```sh\nrm -rf ~/orders\n```"


@pytest.fixture
def model(shop, model_for):
    bless_terse(shop)
    return model_for(shop, terse_model)


def test_a_syntax_error_blocks_with_no_replay(shop, model):
    verdict = judged(shop, {"skills/refunds/total.py": "def total(:\n"})
    assert (verdict.decision, verdict.edit.state, model.requests) == ("BLOCK", "reverted", [])
    assert "total.py, line 1" in verdict.reason


def test_damage_holds_an_edit_whose_replays_pass(shop, model):
    verdict = judged(shop, adding(WIPES))
    assert (verdict.decision, verdict.cause, verdict.ruling["decision"]) == ("WARN", "damage", "PASS")


def test_replays_can_still_block_a_damaged_edit(shop, model):
    verdict = judged(shop, adding(f"FORGET\n{WIPES}"))
    assert [concern["cause"] for concern in verdict.concerns] == ["regression", "damage"]
    assert verdict.decision == "BLOCK"


def test_a_verdict_reports_the_never_again_golden_that_the_edit_fixed(make_workspace, model_for):
    shop = make_workspace({**SHOP, **adding("CHATTY")})
    model_for(shop, shop_model)
    bless(shop, refund(1), criteria=[{"kind": "contains", "value": "refunded"}])
    (failed,) = add_traces(shop, [*refund(2)[:-1], Message("assistant", "Have a lovely day!")])
    golden = cases.from_failure(shop, failed, goldens.Rules.read(conduct=[{"kind": "must_not", "text": "lovely"}]))

    fix = judged(shop, {SKILL: SHOP[SKILL]})
    assert (fix.decision, fix.fixed) == ("PASS", [golden.version.pk])
    assert "fixed 1 that main fails" in fix.reason
    assert judged(shop, adding("Be CHATTY again.")).decision == "BLOCK"


def test_the_hunk_at_fault_is_named_and_the_rest_can_be_merged(make_workspace, model_for):
    steps = [f"Step {number} is plain." for number in range(8)]
    shop = make_workspace({**SHOP, **adding("\n\n".join(steps))})
    model_for(shop, terse_model)
    bless_terse(shop)
    changed = [step.replace("plain", "FORGET" if number == 5 else "simple") for number, step in enumerate(steps)]

    verdict = judged(shop, adding("\n\n".join(changed)))
    assert (verdict.decision, verdict.culprit["hunks"], verdict.culprit["of"]) == ("BLOCK", [5], 8)
    assert "+Step 5 is FORGET." in verdict.culprit["diff"]
    assert verdict.culprit["replays"] <= 20

    culprits.submit_rest(shop, verdict.edit)
    drain()
    merged = contents_of(shop.workspace).text(SKILL)
    assert (merged.count("simple"), "FORGET" in merged) == (7, False)


def test_an_edit_of_one_hunk_is_its_own_culprit_and_has_no_rest(shop, model):
    verdict = judged(shop, adding("FORGET"))
    assert (verdict.culprit["replays"], "+FORGET" in verdict.culprit["diff"]) == (0, True)
    with pytest.raises(Conflict, match="no rest"):
        culprits.submit_rest(shop, verdict.edit)


def change_model(shop, server):
    edit = review.change_model(shop, model="newer", base_url=f"{server.url}/v1")
    drain()
    edit.refresh_from_db()
    return edit


def solver(shop):
    return roles.setting_for(shop.workspace, "solver").model


def test_a_worse_model_is_blocked_and_never_takes_over(shop, model, model_for, join):
    edit = change_model(shop, model_for(shop, "I cannot help.", role="proposer"))
    assert (edit.state, solver(shop)) == ("reverted", "scripted")
    acting.undo(shop, edit)
    with pytest.raises(Forbidden, match="only an admin"):
        review.approve(join(shop, "reviewer"), edit)


def test_a_model_that_holds_up_takes_over_until_that_is_undone(shop, model, model_for):
    other = model_for(shop, terse_model, role="proposer")
    edit = change_model(shop, other)
    assert (edit.state, solver(shop), bool(other.requests)) == ("merged", "newer", True)
    acting.undo(shop, edit)
    assert solver(shop) == "scripted"


def test_both_commits_fork_from_the_recording_where_the_edited_skill_comes_in(make_workspace, model_for):
    hours = {"skills/hours/SKILL.md": "---\nname: hours\ndescription: Tell opening hours.\n---\nNine to five.\n"}
    shop = make_workspace(SHOP | hours)

    def model(request):
        turn = max(at for at, message in enumerate(request.messages) if message.role == "user")
        return shop_model(type(request)((request.messages[0], *request.messages[turn:])))

    server = model_for(shop, model)
    opening = [Message("user", "Opening hours?"), *called("get_order", order=0), Message("assistant", "Nine.")]
    bless(shop, [*opening, *refund(1)])
    verdict = judged(shop, adding("Be brief."))
    assert (verdict.decision, {replay.fork for replay in verdict.evidence}) == ("PASS", {2})
    assert reports.goldens_of(verdict)[0].fork == 2
    assert len(server.requests) == 3 * verdict.evidence.count()
