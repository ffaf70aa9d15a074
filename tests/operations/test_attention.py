from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from judging.models import Drift, Replay
from operations import attention
from runtime.models import Budget
from tests.scenes import adding, bless, judged, refund, shop_model
from workspaces.access import Actor
from workspaces.models import User, Workspace


def test_each_need_is_listed_for_those_who_may_see_it_until_it_is_met(shop, model_for, join, api_of, client):
    workspace, now = shop.workspace, timezone.now()
    model_for(shop, shop_model)
    (golden,) = bless(shop, refund(1))
    assert judged(shop, adding("CHATTY")).decision == "WARN"
    for replay in Replay.objects.all()[:2]:
        Drift.objects.create(version=replay.version, replay=replay, changes=[], confidence=1)
    workspace.alarms.create(golden=golden, before=0.9, after=0.5)
    failed = workspace.jobs.create(kind="import", state="failed", finished_at=now)
    workspace.jobs.create(kind="record", state="failed", finished_at=now - timedelta(days=8))
    Budget.objects.update(monthly_dollars=10, spent_dollars=9)

    viewer = join(shop, "viewer").actor.user
    answer = api_of(viewer).get("/api/v1/attention/").json()
    assert [(need["kind"], need["count"], need["page"]) for need in answer["needs"]] == [
        ("alarm", 1, "/w/shop/coverage/"),
        ("held", 1, "/w/shop/review/"),
        ("drift", 1, "/w/shop/drift/"),
        ("failed", 1, f"/w/shop/jobs/{failed.pk}/"),
        ("budget", 1, "/w/shop/settings/gate/"),
    ]
    assert (answer["spent_dollars"], answer["workspaces"][0]["goldens"]) == (9, 1)
    assert api_of(viewer, purpose="capture").get("/api/v1/attention/").status_code == 403
    assert attention.survey(Actor(User.objects.create_user("outsider"))) == attention.Survey([], [])
    client.force_login(viewer)
    assert "1 edit to review" in client.get("/").text

    api_of(shop.actor.user).post("/api/v1/workspaces/shop/edits/1/reject/")
    workspace.goldens.update(retired=True)
    workspace.jobs.create(kind="import", state="done")
    Budget.objects.update(monthly_dollars=100)
    assert "Nothing needs you" in client.get("/").text


def test_the_home_page_takes_as_many_queries_for_many_workspaces_as_for_one(db, client):
    client.force_login(User.objects.create_superuser("admin"))
    counts = []
    for names in ("a", "bcdef"):
        for name in names:
            workspace = Workspace.objects.create(name=name)
            workspace.edits.create(number=1, state="held", by_admin=False)
            workspace.alarms.create(before=0.9, after=0.5)
        client.get("/")
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/").text
        counts.append(len(queries))
    assert page.count("1 edit to review") == 6
    assert counts[0] == counts[1]
