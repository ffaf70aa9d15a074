from datetime import timedelta
from decimal import Decimal

import pytest
from django.db.models import F
from django.utils import timezone

from judging import trends
from judging.models import Replay
from runtime.jobs import scheduler
from tests.scenes import adding, bless, judged, refund, shop_model


def test_days_read_the_same_before_and_after_they_are_summed(shop, model_for, api_of, client):
    workspace = shop.workspace
    model_for(shop, shop_model, input_price=Decimal(100))
    bless(shop, refund(1))
    assert judged(shop, adding("Be brief.")).decision == "PASS"
    of_main = Replay.objects.exclude(commit="")
    of_main.filter(pk=of_main.first().pk).update(outcome="fail")
    for rows in (Replay.objects, workspace.model_calls, workspace.edits):
        rows.update(created_at=F("created_at") - timedelta(days=2))
    replays, spent = of_main.count(), sum(call.cost for call in workspace.model_calls.all())

    before = trends.by_day(workspace, 7)
    day = next(each for each in before if each.replays)
    assert (day.date, day.replays, day.passes) == (workspace.edits.get().created_at.date(), replays, replays - 1)
    assert (day.merged, day.turned_away, day.dollars) == (1, 0, pytest.approx(spent))
    assert day.interval[0] < day.pass_rate < day.interval[1] < 1
    scheduler.sweep()
    trends.sum_up(workspace)
    workspace.model_calls.all().delete()
    assert trends.by_day(workspace, 7) == before

    job = workspace.jobs.first()
    workspace.model_calls.create(job=job, cost=2, simulated=True)
    workspace.model_calls.create(job=None, cost=50)  # The user's own agent's.
    for _ in range(2):
        today = api_of(shop.actor.user).get("/api/v1/workspaces/shop/trends/?days=1").json()[0]
        assert (today["date"], today["dollars"], today["simulated"]) == (str(timezone.now().date()), 2, True)
        trends.sum_up(workspace)

    client.force_login(shop.actor.user)
    page = client.get("/w/shop/?days=7").text
    for words in (f"Main passed {replays - 1} of {replays} replays", "1 merged.", "Dollars a day", 'class="span"'):
        assert words in page
