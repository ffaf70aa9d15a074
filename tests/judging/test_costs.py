from decimal import Decimal

import pytest

from judging import costs, policy, reports, review
from judging.growth import Growth
from runtime import ledger
from runtime.chat import Message, Reply, Usage
from skills import edits
from tests.scenes import adding, bless, drain, judged, refund, shop_model

HARMLESS = adding("Be brief.")


def metered(request):
    said = shop_model(request)
    message = Message("assistant", said) if isinstance(said, str) else said
    return Reply(message, Usage(input=2999 if "VERBOSE" in request.messages[0].text else 999, output=1))


@pytest.fixture
def model(shop, model_for):
    bless(shop, refund(1))
    return model_for(shop, metered, input_price=Decimal(10), output_price=Decimal(10))


def test_the_panel_adds_up_what_the_ledger_holds(shop, model, model_for):
    model_for(shop, "unused", role="adjudicate", input_price=Decimal(100))
    panel = costs.panel(judged(shop, HARMLESS).edit)
    assert panel.lines[0].spend.calls == panel.total.calls == len(model.requests)
    assert panel.total.dollars == Decimal("0.01") * len(model.requests)
    assert (panel.judges_dollars, panel.all_adjudicated.calls) == (0, 2 * len(model.requests) // 3)
    assert panel.all_adjudicated.dollars > 0


def test_the_estimate_calls_no_model_and_learns_from_the_ledger(shop, model):
    judged(shop, HARMLESS)
    changes, calls = adding("Be kind."), len(model.requests)
    estimate = review.estimate(shop, edits.with_changes(shop.workspace, changes))
    assert (len(model.requests), shop.workspace.edits.count()) == (calls, 1)
    assert estimate.dollars == pytest.approx(float(costs.panel(judged(shop, changes).edit).total.dollars))


def test_an_edit_that_would_cost_more_than_its_budget_is_held_unspent(shop, model):
    judged(shop, HARMLESS)
    ledger.set_budget(shop, edit_dollars=Decimal("0.01"))
    verdict = judged(shop, adding("Be kind."))
    assert (verdict.cause, costs.panel(verdict.edit).total.calls) == ("over_budget", 0)


def test_spending_stops_at_the_budget_for_an_edit_though_the_estimate_fitted(shop, model):
    judged(shop, HARMLESS)
    ledger.set_budget(shop, edit_dollars=Decimal("0.10"))
    verdict = judged(shop, adding("FORGET"))
    assert (verdict.decision, "budget of $0.1. An admin can raise" in verdict.reason) == ("WARN", True)
    assert costs.panel(verdict.edit).total.dollars <= Decimal("0.11")


def test_an_edit_that_triples_the_agents_tokens_is_held_unless_the_limit_allows_it(shop, model):
    verdict = judged(shop, adding("VERBOSE"))
    assert (verdict.cause, "tokens from 3,000 to 9,000 a task" in verdict.reason) == ("growth", True)
    policy.configure(shop, token_growth=250)
    review.judge_again(shop, verdict.edit)
    drain()
    assert verdict.edit.verdicts.latest().decision == "PASS"


def test_growth_weighs_each_golden_once_and_ignores_small_rises():
    assert Growth.over([([10, 10, 10], [20]), ([30], [40, 40]), ([], [99])]) == Growth(20, 30)
    assert not Growth(100, 300).exceeds(50, least=500)
    assert Growth(1000, 1600).exceeds(50, least=500)
    assert not Growth(1000, 9000).exceeds(None, least=500)


@pytest.mark.parametrize(("sentence", "state"), [("Be brief.", "merged"), ("FORGET", "reverted")])
def test_a_repeated_edit_reuses_its_verdict(shop, model, sentence, state):
    first = judged(shop, adding(sentence), dry_run=True)
    calls = len(model.requests)
    second = judged(shop, adding(sentence))
    assert (second.reuses, second.reason, second.edit.state) == (first, first.reason, state)
    assert (len(model.requests), reports.counts_of(second.edit)["replays"]) == (calls, 0)


def test_a_verdict_is_not_reused_once_the_goldens_have_changed(shop, model):
    judged(shop, HARMLESS, dry_run=True)
    bless(shop, refund(3))
    assert judged(shop, HARMLESS).reuses is None


def test_a_verdict_is_not_reused_for_the_same_model_name_at_another_address(shop, model, model_for):
    judged(shop, HARMLESS, dry_run=True)
    model_for(shop, metered)
    assert judged(shop, HARMLESS).reuses is None


def test_growth_that_was_approved_is_the_new_baseline(shop, model):
    review.approve(shop, judged(shop, adding("VERBOSE")).edit)
    assert judged(shop, adding("VERBOSE\nBe kind.")).decision == "PASS"
