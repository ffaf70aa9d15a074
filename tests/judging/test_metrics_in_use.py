from datetime import timedelta
from random import Random

import pytest
from django.utils import timezone

from judging import live, metric_criterion
from judging.models import MetricUse
from judging.statistics.falls import has_fallen
from metrics import curation, examples
from metrics.output_files import Entry
from metrics.outputs import Output
from runtime.chat import Message
from skills import acting
from tests.scenes import adding, bless, drain, judged, refund, shop_model
from traces import store
from traces.formats.recordings import Recording


@pytest.fixture
def forbidding(shop):
    """Makes a version of a metric that fails an answer with some word."""

    def forbidding(word):
        metric = examples.create(shop, "report", [Entry(Output("1", "1", "", "Fine."))], "manners")
        op = curation.add(shop, metric, {"kind": "phrases", "phrases": [word]})
        return curation.rewrite(shop, metric, op.name)

    return forbidding


def test_a_pinned_metric_blocks_what_it_fails_and_settles_what_it_passes(shop, model_for, forbidding):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    metric_criterion.pin(shop, "gate", forbidding("lovely"))
    verdict = judged(shop, adding("CHATTY"))
    assert verdict.decision == "BLOCK"
    assert "failed the metric “manners”" in verdict.reason

    metric_criterion.pin(shop, "gate", forbidding("refunded"))  # It fails the blessed work, and so has no say.
    assert judged(shop, adding("CHATTY."), dry_run=True).decision == "WARN"

    metric_criterion.pin(shop, "gate", forbidding("ghastly"))
    assert judged(shop, adding("FORGET")).decision == "BLOCK"
    assert judged(shop, adding("CHATTY!"), dry_run=True).decision == "PASS"

    metric = metric_criterion.use_of(shop.workspace).gate.metric
    lonely = curation.add(shop, metric, {"kind": "omits_shared"})  # With no siblings, it abstains.
    metric_criterion.pin(shop, "gate", curation.rewrite(shop, metric, f"any(says_ghastly, {lonely})"))
    assert judged(shop, adding("CHATTY?")).decision == "WARN"


def test_live_results_that_fall_after_a_merge_offer_the_undo(shop, model_for, forbidding, monkeypatch, client, root):
    def capture(answer):
        for _ in range(8):
            store.grow(shop.workspace, None, Recording((Message("user", "Hello."), Message("assistant", answer))))

    monkeypatch.setattr(live, "SETTLED", timedelta(0))
    model_for(shop, shop_model)
    bless(shop, refund(1))
    capture("Good day.")
    edit = judged(shop, adding("Be brief.")).edit
    capture("Whatever.")
    metric_criterion.pin(shop, "live", forbidding("whatever"))
    for _ in range(2):
        live.start_due()
        drain()
        MetricUse.objects.update(looked_at=timezone.now() - 2 * live.EVERY)
    assert shop.workspace.jobs.filter(kind=live.KIND).count() == 1
    assert [str(result) for result in live.fallen(shop.workspace)] == [
        "Results fell after edit 1: 0 of 8 live traces passed, against 8 of 8 before."
    ]
    client.force_login(root)
    assert "Undo edit 1" in client.get("/w/shop/").text
    acting.undo(shop, edit)
    assert not live.fallen(shop.workspace)


@pytest.mark.parametrize(("after", "least", "most"), [(0.8, 0, 3), (0.55, 190, 200)])
def test_looking_after_every_trace_seldom_cries_wolf_and_finds_a_real_fall(after, least, most):
    random, alarms = Random(0), 0
    for _ in range(200):
        good, passed, raised = sum(random.random() < 0.8 for _ in range(200)), 0, False
        for seen in range(1, 301):
            passed += random.random() < after
            raised = raised or has_fallen((good, 200 - good), (passed, seen - passed))
        alarms += raised
    assert least <= alarms <= most
