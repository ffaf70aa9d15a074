import threading
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from pawl.workers import slots_for
from runtime import jobs
from runtime.jobs import dispatch, lifecycle, roster, scheduler, worker
from runtime.jobs.kinds import KINDS, Kind
from runtime.models import Job, Worker
from tests.threads import at_once, until
from workspaces.errors import Invalid
from workspaces.models import Workspace


def queue_up(name, count, queue=jobs.ROLLOUTS, **fields):
    workspace = Workspace.objects.get_or_create(name=name)[0]
    return Job.objects.bulk_create(Job(workspace=workspace, kind=queue, queue=queue, **fields) for _ in range(count))


def names(dealt):
    return [job.workspace.name for job in dealt]


def test_a_workspace_with_a_thousand_jobs_queued_starves_no_other(db):
    first = queue_up("big", 1000)
    one_worker, another = dispatch.Dealer(jobs.ROLLOUTS), dispatch.Dealer(jobs.ROLLOUTS)
    assert list(one_worker.deal(6)) == first[:6]
    queue_up("small", 20)
    queue_up("tiny", 1)
    assert Counter(names(another.deal(7))) == {"small": 6, "tiny": 1}
    assert Counter(names(another.deal(4))) == {"small": 2, "big": 2}


def test_a_single_slot_goes_to_each_workspace_in_turn(db):
    for name in "abc":
        queue_up(name, 3)
    dealer, order = dispatch.Dealer(jobs.ROLLOUTS), []
    for _ in range(6):
        order += names(dealer.deal(1))
        Job.objects.filter(state="running").update(state="done")
    assert sorted(order[:3]) == sorted(order[3:]) == ["a", "b", "c"]


def test_a_lane_that_is_taken_leaves_its_slots_to_others(db):
    queue_up("laned", 5, lane="gate")
    queue_up("free", 5)
    queue_up("elsewhere", 5, jobs.EVOLUTION)
    assert Counter(names(dispatch.Dealer(jobs.ROLLOUTS).deal(32))) == {"laned": 1, "free": 5}


def test_workers_that_deal_at_once_take_each_job_once(transactional_db):
    queued = [*queue_up("a", 12), *queue_up("b", 12)]
    hands = at_once(4, lambda _: list(dispatch.Dealer(jobs.ROLLOUTS).deal(6)))
    assert sorted(job.pk for hand in hands for job in hand) == [job.pk for job in queued]


def test_a_replay_runs_while_evolution_fills_its_own_slots_even_if_no_message_comes(transactional_db, monkeypatch):
    may_end = threading.Event()
    monkeypatch.setitem(KINDS, jobs.EVOLUTION, Kind(lambda _: may_end.wait(60) and {}, jobs.EVOLUTION, 60))
    monkeypatch.setitem(KINDS, jobs.ROLLOUTS, Kind(lambda _: {}, jobs.ROLLOUTS, 60))
    monkeypatch.setattr(dispatch, "POLL_SECONDS", 0.1)

    def perform(job):
        worker.perform(job)
        connection.close()

    def states(queue):
        return Counter(Job.objects.filter(queue=queue).values_list("state", flat=True))

    crews = [dispatch.Crew(*share, perform) for share in slots_for([jobs.ROLLOUTS], 2, None).items()]
    queue_up("shop", 5, jobs.EVOLUTION)
    for crew in crews:
        crew.start()
    try:
        until(lambda: states(jobs.EVOLUTION)["running"])
        queue_up("shop", 3)
        until(lambda: states(jobs.ROLLOUTS) == {"done": 3})
        assert states(jobs.EVOLUTION) == {"running": 2, "queued": 3}
        may_end.set()
        until(lambda: states(jobs.EVOLUTION) == {"done": 5})
    finally:
        may_end.set()
        for crew in crews:
            crew.stop()
            crew.join()


def test_a_worker_can_be_kept_to_one_queue():
    assert slots_for(jobs.QUEUES, 8, 2) == {"control": 4, "rollouts": 8, "evolution": 2}
    assert slots_for([jobs.ROLLOUTS], 8, 0) == {"rollouts": 8}
    assert slots_for([jobs.EVOLUTION], 8, None) == {"evolution": 8}
    assert slots_for([jobs.CONTROL], 8, None) == {"control": 8}
    with pytest.raises(Invalid, match="at least one slot"):
        slots_for([jobs.EVOLUTION], 8, 0)


def test_a_job_that_an_older_version_queued_is_given_its_queue(db):
    [job] = queue_up("shop", 1)
    Job.objects.update(kind="test_model", queue="")
    scheduler.sweep()
    assert list(dispatch.Dealer(jobs.ROLLOUTS).deal(1)) == [job]


def test_a_job_of_an_unknown_kind_fails_with_the_remedy(db):
    [job] = queue_up("shop", 1)
    worker.perform(lifecycle.claim(job.pk))
    assert "server's version" in Job.objects.get(state="failed").error


def test_a_worker_is_alive_while_it_reports_and_is_then_forgotten(db):
    for busy in (0, 3):
        roster.report({"rollouts": 8}, {"rollouts": busy})
    assert [(each.slots, each.busy) for each in roster.alive()] == [({"rollouts": 8}, {"rollouts": 3})]
    for silence, remembered in ((timedelta(minutes=1), 1), (timedelta(days=2), 0)):
        Worker.objects.update(seen_at=timezone.now() - silence)
        scheduler.sweep()
        assert (roster.alive().count(), Worker.objects.count()) == (0, remembered)
