from datetime import timedelta
from itertools import product

import pytest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import strip_tags

from judging import alarms, calibration, erosion, patrols, policy, triggers
from judging.models import Alarm, Replay
from runtime.jobs.scheduler import swept
from runtime.models import Job
from skills import acting, edits
from skills.repositories import commit_of
from tests.model_server import Failure
from tests.scenes import SHOP, SKILL, adding, bless, bless_terse, drain, refund, run_next, terse_model
from traces import goldens
from workspaces.errors import Conflict, Forbidden, Invalid

API = "/api/v1/workspaces/shop"


@pytest.fixture
def golden(shop, model_for, monkeypatch):
    monkeypatch.setattr(erosion, "BASELINE", 6)
    model_for(shop, terse_model, input_price=1000)
    return bless_terse(shop)


def patrolled(access, **options):
    job = patrols.start(access, **options)
    drain()
    job.refresh_from_db()
    return job


def patrol_count(access):
    return access.workspace.jobs.filter(kind=patrols.KIND).count()


def merged(access, changes):
    edit = edits.submit_changes(access, changes)
    drain()
    edit.refresh_from_db()
    assert edit.state == "merged"
    return edit


def observe(access, golden, outcomes, **fields):
    """Record patrols of main as it is now, without running them."""
    stage = calibration.stage_of(access.workspace)
    job = Job.objects.create(workspace=access.workspace, kind="calibrate", state="done")
    shared = {"job": job, "version": golden.version, "snapshot": stage.main, "commit": stage.commit, **fields}
    Replay.objects.bulk_create(
        Replay(side="old", purpose="patrol", wave=0, ask=0, outcome=outcome, **shared) for outcome in outcomes
    )


def test_a_patrol_replays_main_whole_and_tops_up_only_what_the_baseline_lacks(shop, golden):
    assert patrolled(shop).result["passes"] == 1
    assert patrolled(shop, baseline=True).result["replays"] == 5
    assert patrolled(shop, baseline=True).result["replays"] == 1
    assert set(Replay.objects.values_list("purpose", "commit", "fork")) == {("patrol", commit_of(shop.workspace), 0)}


def test_no_baseline_is_bought_for_a_golden_that_main_never_passes(shop, golden):
    observe(shop, golden, ["fail"] * 4)
    assert patrols.plan(shop.workspace, baseline=True) == {golden.version.pk: 1}


def test_the_cost_is_said_beforehand_from_earlier_replays(shop, golden, api_of, root):
    assert "6 replays, at a cost not known" in str(patrols.outlook(shop.workspace).baseline)
    patrolled(shop)
    spent = sum(call.cost for call in shop.workspace.model_calls.all())
    cost = api_of(root).get(f"{API}/patrols/").json()["baseline"]
    assert spent > 0
    assert (cost["replays"], cost["dollars"]) == (5, pytest.approx(float(5 * spent)))
    assert cost["summary"].endswith(f"and ${5 * spent:,.2f}")


def test_a_patrol_needs_a_reviewer_a_golden_and_no_other_patrol(shop, join):
    with pytest.raises(Invalid):
        patrols.start(shop)
    bless(shop, refund(1))
    with pytest.raises(Forbidden):
        patrols.start(join(shop, "viewer"))
    patrols.start(shop)
    with pytest.raises(Conflict):
        patrols.start(shop)


def test_a_long_patrol_lets_waiting_work_go_first(shop, golden, monkeypatch):
    monkeypatch.setattr(patrols, "WAVE", 2)
    first = patrols.start(shop, baseline=True)
    run_next()
    waiting = calibration.start(shop)
    drain()
    first.refresh_from_db()
    rest = Job.objects.get(pk=first.result["continued"])
    assert (first.result["replays"], rest.result["replays"]) == (2, 4)
    assert first.pk < waiting.pk < rest.pk


def test_an_outage_fails_the_patrol_and_raises_no_alarm(shop, golden, model_for):
    model_for(shop, Failure(401, "Bad key"))
    for baseline in (True, False):
        job = patrolled(shop, baseline=baseline)
        assert (job.state, job.error.startswith("The patrol could not finish")) == ("failed", True)
    assert not alarms.pooled(shop.workspace).exists()


def test_patrols_are_off_until_scheduled_and_then_keep_their_hours(shop, golden):
    swept.send(Job)
    assert patrol_count(shop) == 0
    policy.configure(shop, patrol_hours=2)
    for _ in range(2):
        swept.send(Job)
        swept.send(Job)
        drain()
    assert (patrol_count(shop), Replay.objects.count()) == (1, 6)
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=2))
    swept.send(Job)
    assert patrol_count(shop) == 2


def test_a_scheduled_patrol_also_follows_every_few_merges(shop, golden, monkeypatch):
    monkeypatch.setattr(patrols, "EVERY_MERGES", 2)
    patrolled(shop)
    policy.configure(shop, patrol_hours=1000)
    counts = []
    for number in range(4):
        merged(shop, adding(f"Be brief, take {number}."))
        counts.append(patrol_count(shop))
    assert counts == [1, 2, 2, 3]


def test_an_alarm_names_the_merge_and_clears_when_main_recovers(shop, golden, api_of, root):
    merged(shop, adding("Be brief."))
    observe(shop, golden, ["pass"] * 40)
    guilty = merged(shop, adding("Be kind."))
    Replay.objects.filter(verdict__edit=guilty).update(commit="")
    observe(shop, golden, ["fail"] * 20)
    (alarm,) = alarms.refresh(shop.workspace)
    assert (alarm.golden, alarm.edits) == (golden, [guilty.number])
    assert alarms.refresh(shop.workspace) == [alarm]
    assert api_of(root).get(f"{API}/alarms/").json()["results"][0]["message"].endswith("with edit 2.")
    acting.undo(shop, guilty)
    observe(shop, golden, ["pass"] * 40)
    drain()
    assert not Alarm.objects.exists()


def test_a_patrol_finds_that_the_model_moved_while_main_stood_still(shop, golden, model_for, monkeypatch):
    observe(shop, golden, ["pass"] * 40)
    monkeypatch.setattr(erosion, "BASELINE", 50)
    model_for(shop, "I would rather not.")
    patrolled(shop, baseline=True)
    assert "while main was unchanged" in alarms.describe(alarms.standing(shop.workspace).get())


@pytest.mark.parametrize(
    "change", [{"retired": True}, {"rules": goldens.Rules.read([{"kind": "contains", "value": "Done"}])}]
)
def test_retiring_or_revising_a_golden_ends_its_alarm(shop, golden, change):
    observe(shop, golden, ["pass"] * 40 + ["fail"] * 20)
    assert alarms.refresh(shop.workspace)
    goldens.revise(shop, golden, **change)
    assert not alarms.standing(shop.workspace).exists()
    assert (alarms.refresh(shop.workspace), Alarm.objects.count()) == ([], 0)


@pytest.mark.parametrize(("outcome", "fields"), [("fail", {"fork": 2}), ("fail", {"commit": ""}), ("fault", {})])
def test_forked_unmerged_and_faulted_replays_are_no_evidence(shop, golden, outcome, fields):
    observe(shop, golden, ["pass"] * 40)
    observe(shop, golden, [outcome] * 20, **fields)
    assert (alarms.request(shop.workspace), alarms.refresh(shop.workspace)) == (None, [])


def test_no_job_is_queued_for_fewer_replays_than_could_alarm(shop, golden):
    count = alarms.LEAST_REPLAYS - 1
    for cut, merge in product(range(count), (0, 1)):
        assert not erosion.watch([erosion.Sample(merge * (n >= cut), 1, n < cut, True) for n in range(count)])
    observe(shop, golden, ["pass"] * 6 + ["fail"] * (count - 6))
    assert alarms.request(shop.workspace) is None
    observe(shop, golden, ["fail"])
    assert alarms.request(shop.workspace) == alarms.request(shop.workspace) is not None


@pytest.mark.parametrize("numbers", [[], [3], [3, 5], [3, 5, 4], list(range(1, 9))])
def test_the_page_says_what_rest_says_with_links(shop, numbers):
    alarm = Alarm(workspace=shop.workspace, before=0.95, after=0.5, edits=numbers)
    html = render_to_string("coverage/alarms.html", {"alarms": [alarm], "workspace": shop.workspace})
    assert " ".join(strip_tags(html).split()) == f"{alarms.describe(alarm)} Method"
    assert all(f'href="/w/shop/edits/{number}/"' in html for number in numbers[:1] + numbers[-1:])


def test_trigger_prompts_follow_a_skill_that_moves(shop):
    trigger, moved = triggers.add(shop, "refunds", "Cancel my order"), "skills/shop/refunds/SKILL.md"
    edit = edits.submit_changes(shop, {SKILL: None, moved: SHOP[SKILL]})
    drain()
    acting.approve(shop, edit)
    drain()
    trigger.refresh_from_db()
    assert trigger.skill == moved
