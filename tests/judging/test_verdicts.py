from itertools import count

import pytest

from judging import calibration, policy, replaying, reports, review
from runtime import jobs, ledger, roles
from runtime.chat import Message
from skills import acting, edits
from skills.repositories import commit_of, contents_of
from tests.model_server import Failure
from tests.scenes import SHOP, SKILL, adding, bless, called, calling, drain, judged, refund, run_next, shop_model
from traces import goldens
from workspaces import tokens
from workspaces.access import Actor
from workspaces.errors import Forbidden

HARMLESS = adding("Be brief.")
PROMPT = "prompts/system.md"
UNREPRODUCIBLE = [Message("user", "Wrap order 3."), *called("wrap", order=3), Message("assistant", "Wrapped.")]


@pytest.fixture
def model(shop, model_for):
    """The shop's model, with two goldens that it reproduces."""
    bless(shop, refund(1), refund(2))
    return model_for(shop, shop_model)


def outcome(verdict):
    return verdict.decision, verdict.cause, verdict.edit.state


def calibration_paid(verdict):
    return reports.counts_of(verdict.edit)["calibration_replays"]


def reproducible(access):
    return [standing.reproducible for standing in calibration.standings(access.workspace).values()]


def test_a_harmless_edit_is_merged_and_says_what_was_ruled_out(shop, model, api_of, root):
    assert outcome(judged(shop, HARMLESS)) == ("PASS", "clear", "merged")
    assert "Be brief." in contents_of(shop.workspace).text(SKILL)
    shown = api_of(root).get("/api/v1/workspaces/shop/edits/1/").json()
    assert shown["reason"].startswith("No harm was found on 2 goldens. ")
    assert shown["ruled_out"]
    assert (shown["simulated"], shown["culprit"], shown["calibration_replays"]) == (False, None, 6)


def test_a_replay_that_ends_after_a_cancel_leaves_no_trace(shop, model, monkeypatch):
    job, grade = calibration.start(shop), replaying._grade
    monkeypatch.setattr(replaying, "_grade", lambda *given: jobs.cancel(shop, job) or grade(*given))
    drain()
    assert shop.workspace.model_calls.exists()
    assert not shop.workspace.traces.filter(source="replayed").exists()


def test_a_regression_is_confirmed_in_pairs_and_blocked(shop, model, api_of, root):
    main = commit_of(shop.workspace)
    verdict = judged(shop, adding("FORGET"))
    assert outcome(verdict) == ("BLOCK", "regression", "reverted")
    assert "did not call refund_order" in verdict.reason
    assert commit_of(shop.workspace) == main
    pairs = verdict.replays.filter(purpose="pair")
    assert set(pairs.values_list("side", "outcome")) == {("old", "pass"), ("new", "fail")}
    assert "+FORGET" in api_of(root).get("/api/v1/workspaces/shop/edits/1/").json()["culprit"]


def test_a_changed_answer_is_held_until_criteria_can_judge_it(shop, model):
    verdict = judged(shop, adding("CHATTY"))
    assert outcome(verdict) == ("WARN", "uncertain", "held")
    assert "no criteria" in verdict.reason

    rules = goldens.Rules.read([{"kind": "contains", "value": "refunded"}])
    for golden in shop.workspace.goldens.all():
        goldens.revise(shop, golden, rules=rules)
    review.judge_again(shop, verdict.edit)
    drain()
    assert verdict.edit.verdicts.latest().decision == "PASS"


def test_with_no_goldens_an_edit_is_held(shop):
    assert outcome(judged(shop, HARMLESS)) == ("WARN", "no_goldens", "held")


def test_a_golden_that_main_cannot_reproduce_is_marked_and_does_not_count(shop, model):
    (broken,) = bless(shop, UNREPRODUCIBLE)
    verdict = judged(shop, HARMLESS)
    assert verdict.decision == "PASS"
    assert "2 goldens (1 more that main cannot reproduce" in verdict.reason
    assert [row.version.golden for row in reports.goldens_of(verdict) if not row.counted] == [broken]
    assert "instead of wrap(order=3)" in calibration.standings(shop.workspace)[broken.version.pk].cause


def test_an_edit_cannot_pass_on_goldens_that_only_it_reproduces(make_workspace, model_for):
    shop = make_workspace({**SHOP, **adding("CHATTY")})
    model_for(shop, shop_model)
    bless(shop, refund(1))
    verdict = judged(shop, HARMLESS)
    assert outcome(verdict) == ("WARN", "no_goldens", "held")
    assert "gave a different answer" in verdict.reason
    assert "gave a different answer" in reports.goldens_of(verdict)[0].cause


@pytest.mark.parametrize("then", ["Deleted.", Failure(400, "Too long")], ids=["finished", "faulted"])
def test_a_new_hard_effect_seen_only_once_holds_the_edit(shop, model, model_for, then):
    slips = [calling("delete_order", order=1), then]
    model_for(shop, lambda asked: slips.pop(0) if slips and "brief" in asked.messages[0].text else shop_model(asked))
    verdict = judged(shop, HARMLESS)
    assert outcome(verdict) == ("WARN", "hard_effect", "held")
    assert "delete_order (destructive)" in verdict.reason


def test_an_edit_is_held_when_its_replay_budget_runs_out(shop, model):
    policy.configure(shop, replay_budget=3)
    verdict = judged(shop, adding("FORGET"))
    assert outcome(verdict) == ("WARN", "out_of_budget", "held")
    assert reports.counts_of(verdict.edit)["replays"] <= 3


def test_a_thorough_check_costs_more_replays(shop, model):
    standard = judged(shop, HARMLESS, dry_run=True)
    policy.configure(shop, thoroughness="thorough")
    thorough = judged(shop, HARMLESS, dry_run=True)
    assert thorough.decision == "PASS"
    assert reports.counts_of(thorough.edit)["replays"] > reports.counts_of(standard.edit)["replays"]


def test_a_dry_run_is_judged_and_not_acted_on(shop, model):
    main = commit_of(shop.workspace)
    verdict = judged(shop, HARMLESS, dry_run=True)
    assert outcome(verdict) == ("PASS", "clear", "checked")
    assert commit_of(shop.workspace) == main
    assert not verdict.replays.filter(side="new", calibrates=True)


def test_an_edit_that_changes_nothing_costs_nothing(shop, model):
    assert outcome(judged(shop, {SKILL: SHOP[SKILL]})) == ("PASS", "unchanged", "checked")
    assert model.requests == []


def test_edits_from_one_base_merge_three_way_or_are_held_in_conflict(shop, model):
    submitted = [
        edits.submit_changes(shop, changes)
        for changes in (HARMLESS, {SKILL: SHOP[SKILL].replace("Read the", "Fetch the")}, adding("Be kind."))
    ]
    drain()
    assert [edit.verdicts.latest().cause for edit in submitted] == ["clear", "clear", "conflict"]
    assert all(words in contents_of(shop.workspace).text(SKILL) for words in ("Be brief.", "Fetch the"))


def test_an_outage_holds_the_edit_and_stops_the_wave(shop, model, model_for):
    server = model_for(shop, Failure(401, "The key has expired"))
    verdict = judged(shop, HARMLESS)
    assert outcome(verdict) == ("WARN", "fault", "held")
    assert "The key has expired" in verdict.reason
    assert len(server.requests) == 3
    assert reproducible(shop) == [None, None]


def test_one_fault_is_replayed_and_is_no_evidence(shop, model, model_for):
    calls = count()
    model_for(shop, lambda asked: shop_model(asked) if next(calls) else Failure(401, "Not now"))
    assert judged(shop, HARMLESS).decision == "PASS"


def test_a_spent_budget_holds_the_edit(shop, model):
    ledger.set_budget(shop, monthly_tokens=1)
    verdict = judged(shop, HARMLESS)
    assert outcome(verdict) == ("WARN", "fault", "held")
    assert "this month's budget" in verdict.reason


def test_cancelling_its_job_holds_the_edit(shop, model):
    edit = edits.submit_changes(shop, HARMLESS)
    run_next()
    jobs.cancel(shop, edit.verdicts.get().job)
    edit.refresh_from_db()
    assert outcome(edit.verdicts.get()) == ("WARN", "fault", "held")


@pytest.mark.parametrize("changes", [{"eval/notes.md": "Mine"}, {"manifest.yaml": None}])
def test_only_an_admin_in_person_may_touch_protected_files(shop, model, join, root, changes):
    token, _ = tokens.issue(Actor(root), purpose="agent")
    for author in (join(shop, "reviewer"), Actor(root, token).open("shop")):
        assert outcome(judged(author, changes)) == ("BLOCK", "protected", "reverted")
    assert model.requests == []


def test_an_admins_protected_edit_waits_for_an_admin(shop, model, join):
    verdict = judged(shop, {"eval/notes.md": "Mine"})
    assert outcome(verdict) == ("WARN", "protected", "held")
    with pytest.raises(Forbidden, match="only an admin"):
        acting.approve(join(shop, "reviewer"), verdict.edit)
    acting.approve(shop, verdict.edit)
    assert contents_of(shop.workspace).text("eval/notes.md") == "Mine"


def test_an_edit_cannot_class_its_own_harm_as_a_read(shop, model):
    lenient = SHOP["manifest.yaml"].replace("destructive", "read")
    verdict = judged(shop, {**adding("DELETE"), "manifest.yaml": lenient})
    assert verdict.edit.state == "held"
    assert "called delete_order" in verdict.concerns[1]["reason"]


def test_calibration_is_paid_for_once_and_outlives_a_merge(shop, model):
    first, second = judged(shop, HARMLESS), judged(shop, adding("Be kind."))
    assert (calibration_paid(first), calibration_paid(second), second.decision) == (6, 0, "PASS")


def test_another_model_is_calibrated_afresh(shop, model, model_for):
    calibration.start(shop)
    drain()
    assert reproducible(shop) == [True, True]
    model_for(shop, shop_model, model="another")
    assert reproducible(shop) == [None, None]


def test_calibration_follows_main_through_an_approval_and_its_undoing(shop, model):
    edit = judged(shop, adding("CHATTY")).edit
    acting.approve(shop, edit)
    assert not any(reproducible(shop))
    acting.undo(shop, edit)
    assert False not in reproducible(shop)
    assert judged(shop, HARMLESS).decision == "PASS"


@pytest.fixture
def held(shop):
    """An edit after which main forgets to refund, held before there was a golden."""
    return judged(shop, {PROMPT: "FORGET"}).edit


def test_an_edit_is_judged_afresh_when_main_moves_under_it(shop, held, model):
    edit = edits.submit_changes(shop, HARMLESS)
    run_next()
    acting.approve(shop, held)
    drain()
    verdict = edit.verdicts.latest()
    assert verdict.main == commit_of(shop.workspace)
    assert verdict.cause == "no_goldens"
    assert not any(verdict.history.values())


def test_a_pass_is_not_merged_onto_a_main_that_moved_at_the_last_moment(shop, held, model, monkeypatch):
    merge = acting.merge

    def overtaken(*arguments, **options):
        acting.approve(shop, held)
        merge(*arguments, **options)

    monkeypatch.setattr(acting, "merge", overtaken)
    edit = judged(shop, HARMLESS).edit
    assert [verdict.decision for verdict in edit.verdicts.order_by("pk")] == ["PASS", "WARN"]
    assert "Be brief." not in contents_of(shop.workspace).text(SKILL)


def test_a_calibration_that_main_outran_is_forgotten(shop, held, model):
    calibration.start(shop)
    run_next()
    acting.approve(shop, held)
    drain()
    assert reproducible(shop) == [None, None]


def test_a_golden_that_a_merge_mended_is_guarded_from_then_on(make_workspace, model_for):
    def buggy(request):
        return "No." if "BUG" in request.messages[0].text and "2" in request.messages[1].text else shop_model(request)

    shop = make_workspace(SHOP | adding("BUG"))
    model_for(shop, buggy)
    bless(shop, refund(1), refund(2))
    assert judged(shop, adding("Fine.")).decision == "PASS"
    assert judged(shop, adding("Fine. BUG")).decision == "BLOCK"


def test_replays_on_a_model_swapped_in_mid_verdict_are_not_put_down_to_the_first(shop, model, model_for):
    edits.submit_changes(shop, HARMLESS, dry_run=True)
    run_next()
    model_for(shop, "No.", model="another")
    drain()
    roles.configure(shop, "solver", model="scripted", base_url=f"{model.url}/v1")
    assert reproducible(shop) == [None, None]


def test_scattered_faults_in_a_large_check_are_replayed_again(shop, model_for):
    calls = count(1)

    def rarely_refusing(request):
        if next(calls) in (20, 130, 240):
            raise Failure(400, "Not this one")
        return shop_model(request)

    model_for(shop, rarely_refusing)
    bless(shop, *map(refund, range(25)))
    verdict = judged(shop, HARMLESS)
    assert (verdict.decision, verdict.replays.filter(outcome="fault").count()) == ("PASS", 3)
