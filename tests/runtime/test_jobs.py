import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from runtime import jobs
from runtime.jobs import events, lifecycle, scheduler, worker
from runtime.jobs.kinds import KINDS, Kind
from runtime.models import Job
from tests.scenes import drain
from tests.threads import at_once, until
from workspaces.access import Access
from workspaces.errors import Forbidden, Invalid
from workspaces.models import Workspace

on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")


@pytest.fixture(autouse=True)
def sent(monkeypatch):
    """The queues whose workers were woken."""
    sent = []
    monkeypatch.setattr(lifecycle, "current_app", SimpleNamespace(send_task=lambda _, queue, **__: sent.append(queue)))
    monkeypatch.setattr(worker, "_stopping", threading.Event())
    return sent


@pytest.fixture
def access(transactional_db):
    return Access(Workspace.objects.create(name="shop"))


@pytest.fixture
def define(monkeypatch):
    def define(handler, seconds=60):
        monkeypatch.setitem(KINDS, handler.__name__, Kind(handler, jobs.CONTROL, seconds))
        return handler.__name__

    return define


@pytest.fixture
def start(access, define):
    def start(handler=lambda _: {}, lane="", by=access, seconds=60):
        return jobs.enqueue(by, define(handler, seconds), {}, lane)

    return start


@pytest.fixture
def family(start, define):
    """Runs a parent until it waits for its children. Once woken, it reports how they ended."""

    def family(child, count):
        def parent(context):
            if context.job.children.exists():
                return {"states": [job.state for job in context.job.children.order_by("pk")]}
            with context.transaction():
                jobs.spawn(context.job, define(child), [{"n": n} for n in range(count)])
            return jobs.WAIT

        job = start(parent)
        worker.run(job.pk)
        return job, [child.pk for child in job.children.order_by("pk")]

    return family


def now(job):
    return Job.objects.get(pk=job.pk)


def lapse(job):
    Job.objects.filter(pk=job.pk).update(lease_expires_at=timezone.now() - timedelta(seconds=1))


def test_a_job_runs_once_however_often_its_message_comes(start):
    runs = []
    job = start(lambda _: runs.append(1) or {"answer": 42})
    at_once(6, lambda _: worker.run(job.pk))
    worker.run(job.pk)
    assert (runs, now(job).state, now(job).result) == ([1], "done", {"answer": 42})
    assert [event.kind for event in job.events.all()] == ["end"]


def test_a_message_goes_out_only_once_its_job_is_committed(start, sent):
    with transaction.atomic():
        job = start()
        assert sent == []
    assert sent == [job.queue]


def test_a_users_error_is_shown_and_progress_that_was_rolled_back_is_not(start):
    def handler(context):
        context.save(rows=1)
        with context.transaction():
            context.save(rows=2)
            raise Invalid("Row 2 is bad.")

    job = start(handler)
    drain()
    assert (now(job).state, now(job).error, now(job).result) == ("failed", "Row 2 is bad.", {"rows": 1})


@pytest.mark.parametrize("handler", [lambda _: {}["sk-secret"], lambda _: {"not JSON": object()}])
def test_a_bug_fails_the_job_at_once_and_keeps_its_details_for_the_log(start, handler):
    job = start(handler)
    drain()
    assert now(job).state == "failed"
    assert "internal error" in now(job).error
    assert "sk-secret" not in now(job).error


def test_a_job_that_loses_the_database_resumes_from_what_it_saved(start):
    def handler(context):
        if context.job.result:
            return {"resumed": True}
        context.save(rows=50)
        raise OperationalError

    job = start(handler)
    with pytest.raises(OperationalError):
        worker.run(job.pk)
    scheduler.sweep()
    assert now(job).state == "running"
    lapse(job)
    scheduler.sweep()
    drain()
    assert (now(job).state, now(job).result) == ("done", {"rows": 50, "resumed": True})


@pytest.mark.parametrize("reloads", [False, True])
@pytest.mark.parametrize("how", ["cancelled", "handed on"])
def test_a_worker_that_lost_its_lease_writes_nothing(access, start, how, reloads):
    job = start()
    context = jobs.Context(lifecycle.claim(job.pk), 60)
    if how == "cancelled":
        jobs.cancel(access, job)
    else:
        lapse(job)
        scheduler.sweep()
        assert lifecycle.claim(job.pk)
    if reloads:
        context.job.refresh_from_db()
    for write in (context.transaction().__enter__, lambda: context.save(a=1), lambda: context.emit("late")):
        with pytest.raises(jobs.Interrupted):
            write()
    assert now(job).result == {}
    assert not job.events.filter(kind="late")


def test_a_result_that_comes_after_a_cancel_is_dropped(access, start):
    job = start(lambda context: jobs.cancel(access, now(context.job)) or {"late": True})
    drain()
    assert (now(job).state, now(job).result) == ("cancelled", {})


def test_the_heartbeat_renews_a_lease_and_then_passes_on_a_cancel(access, start):
    seen = []

    def handler(context):
        lapse(context.job)
        worker.heartbeat()
        scheduler.sweep()
        context.check()
        seen.append(now(context.job).state)
        jobs.cancel(access, now(context.job))
        worker.heartbeat()
        context.check()
        seen.append("went on")

    start(handler)
    drain()
    assert seen == ["running"]


def test_a_job_stuck_long_past_its_deadline_is_left_to_lose_its_lease(start):
    def handler(context):
        context.extend(-3600)
        lapse(context.job)
        worker.heartbeat()
        scheduler.sweep()
        return {}

    job = start(handler)
    worker.run(job.pk)
    assert (now(job).state, now(job).crashes) == ("queued", 1)


def test_a_job_fails_at_its_deadline(start):
    job = start(lambda context: until(context.check), seconds=0.05)
    drain()
    assert now(job).state == "failed"
    assert "limit of 0.05 seconds" in now(job).error


def test_a_stopping_worker_hands_its_job_back_and_takes_no_more(start):
    job = start(lambda context: worker.stop() or context.check())
    worker.run(job.pk)
    worker.run(job.pk)
    assert (now(job).state, now(job).crashes) == ("queued", 0)


def test_a_stop_during_a_claim_is_not_missed(start, monkeypatch):
    claim = lifecycle.claim
    monkeypatch.setattr(lifecycle, "claim", lambda job_id: worker.stop() or claim(job_id))
    job = start()
    worker.run(job.pk)
    assert now(job).state == "queued"


def test_a_job_that_keeps_killing_its_worker_fails_and_frees_its_lane(start):
    job, behind = start(lane="gate"), start(lane="gate")
    for _ in range(scheduler.MAX_CRASHES):
        assert lifecycle.claim(job.pk)
        lapse(job)
        at_once(3, lambda _: scheduler.sweep())
    assert (now(job).state, now(job).crashes) == ("failed", scheduler.MAX_CRASHES)
    assert list(lifecycle.ready()) == [behind]


def test_reviewers_cancel_any_job_and_viewers_none(access, start, join):
    job = start()
    with pytest.raises(Forbidden):
        jobs.cancel(join(access, "viewer"), job)
    reviewer = join(access, "reviewer")
    at_once(3, lambda _: jobs.cancel(reviewer, now(job)))
    assert [event.data for event in job.events.all()] == [{"state": "cancelled", "error": "a-reviewer cancelled it."}]


def test_cancelling_a_finished_job_changes_nothing(access, start):
    job = start()
    drain()
    jobs.cancel(access, job)
    assert now(job).state == "done"


def test_a_failing_listener_does_not_silence_the_next(start):
    heard = []
    listeners = [lambda **_: 1 / 0, lambda job, **_: heard.append(job.state)]
    for listener in listeners:
        jobs.job_ended.connect(listener)
    try:
        start()
        drain()
    finally:
        for listener in listeners:
            jobs.job_ended.disconnect(listener)
    assert heard == ["done"]


def test_a_lane_runs_oldest_first_and_holds_up_nothing_else(start, sent):
    first, second = start(lane="gate"), start(lane="gate")
    elsewhere = Access(Workspace.objects.create(name="bank"))
    others = [start(), start(lane="import"), start(lane="gate", by=elsewhere)]
    assert lifecycle.claim(second.pk) is None
    assert all(lifecycle.claim(job.pk) for job in others)
    sent.clear()
    worker.run(first.pk)
    assert sent == [second.queue]
    assert lifecycle.claim(second.pk)


@on_postgresql
def test_a_job_that_commits_late_does_not_run_beside_a_later_one_of_its_lane(start):
    inserted, claimed = threading.Event(), threading.Event()

    def submit(number):
        if number == 0:
            with transaction.atomic():
                job = start(lane="gate")
                inserted.set()
                claimed.wait(0.5)
            return lifecycle.claim(job.pk)
        inserted.wait()
        taken = lifecycle.claim(start(lane="gate").pk)
        claimed.set()
        return taken

    assert [job is not None for job in at_once(2, submit)] == [True, False]


@on_postgresql
def test_a_job_queued_while_the_last_one_is_ending_is_woken(access, start, sent):
    first = start(lane="gate")
    with transaction.atomic():
        jobs.cancel(access, first)
        [second] = at_once(1, lambda _: start(lane="gate"))
        assert at_once(1, lambda _: lifecycle.claim(second.pk)) == [None]
        sent.clear()
    assert sent == [second.queue]


def test_children_that_end_together_wake_their_parent_once_and_number_events_without_gaps(family, sent):
    together = threading.Barrier(8)

    def child(context):
        together.wait(60)
        for _ in range(3):
            context.emit("step", **context.job.payload)
        together.wait(60)
        return {"share": 1 / context.job.payload["n"]}

    parent, children = family(child, 8)
    assert now(parent).state == "waiting"
    sent.clear()
    at_once(8, lambda n: worker.run(children[n]))
    assert sent == [parent.queue]
    drain()
    assert now(parent).result == {"states": ["failed"] + ["done"] * 7}
    assert [event.number for event in events.after(parent.pk, 0)] == list(range(1, 26))


def test_a_parent_is_woken_by_children_that_end_before_it_waits(start, define):
    def parent(context):
        if context.job.children.exists():
            return {}
        with context.transaction():
            [child] = jobs.spawn(context.job, define(lambda _: {}), [{}])
        worker.run(child.pk)
        return jobs.WAIT

    job = start(parent)
    drain()
    assert now(job).state == "done"


def test_a_cancel_that_races_the_children_leaves_nothing_open_and_ends_the_stream(access, family):
    parent, children = family(lambda context: context.emit("step") or {}, 6)
    at_once(7, lambda n: worker.run(children[n]) if n < 6 else jobs.cancel(access, parent))
    assert not Job.objects.filter(state__in=Job.OPEN)
    assert now(parent).state == "cancelled"
    assert events.after(parent.pk, 0).last().kind == "end"


def test_a_child_can_call_off_its_siblings(family):
    def child(context):
        with context.transaction():
            jobs.cancel_siblings(context.job)
        return {}

    parent, _ = family(child, 3)
    drain()
    assert now(parent).result == {"states": ["done", "cancelled", "cancelled"]}


def test_an_event_that_is_rolled_back_leaves_no_gap(start, root, api_of):
    def handler(context):
        context.emit("first")
        with context.transaction():
            context.emit("kept")
        with context.transaction():
            context.emit("lost")
            raise Invalid("No.")

    job = start(handler)
    drain()
    page = api_of(root).get(f"/api/v1/workspaces/shop/jobs/{job.pk}/events/?after=1").json()
    assert [(event["number"], event["kind"]) for event in page["results"]] == [(2, "kept"), (3, "end")]
