import threading
import time
from collections import defaultdict
from datetime import timedelta
from random import Random

import pytest
from django.utils import timezone

from runtime import jobs, llm, pacing, roles, throttles
from runtime.chat import ChatRequest, Message
from runtime.jobs import scheduler
from runtime.models import Job
from runtime.pacing import Caller, Pace
from tests.model_server import Failure
from tests.threads import at_once
from workspaces.access import Access, Actor
from workspaces.models import Workspace

HELLO = ChatRequest((Message("user", "Hi"),))


def simulate(arrivals, seconds=1.0):
    """When each caller starts, if each is a worker of its own and a call takes this long."""
    pace, starts, dice = Pace(), {}, Random(0)
    asks = {caller: caller.since for caller in arrivals}
    while asks:
        caller = min(asks, key=asks.get)
        now = asks.pop(caller)
        pace, wait = pacing.ask(pace, caller, sum(now < start + seconds for start in starts.values()), now)
        if wait:
            asks[caller] = now + wait + dice.random() / 100
        else:
            starts[caller] = now
    return [starts[caller] for caller in arrivals]


def test_no_minute_holds_more_calls_than_the_rate_and_the_rate_is_nearly_reached():
    starts = sorted(simulate([Caller(False, n / 100, 100, per_minute=20) for n in range(30)]))
    assert all(60 <= later - earlier < 66 for earlier, later in zip(starts, starts[20:], strict=False))


def test_a_verdict_waits_for_one_call_at_most_however_much_evolution_is_waiting():
    evolution = [Caller(True, n / 1000, 8) for n in range(80)]
    verdict = [Caller(False, 2.5 + n / 1000, 8) for n in range(8)]
    starts = simulate(evolution + verdict)
    assert max(starts[80:]) < 2.5 + 1 + 3 * pacing.POLL
    assert max(sum(start <= other < start + 1 for other in starts) for start in starts) == 8
    assert max(starts) < 2.5 + pacing.QUIET + 8  # Evolution takes all the places again.


def test_the_caller_that_has_waited_longest_is_not_overtaken_for_ever():
    eager = [Caller(False, float(n), 1) for n in range(20)]  # Each comes just as a place is freed.
    assert simulate([*eager, Caller(False, 0.05, 1)])[-1] < 1.5


@pytest.fixture
def shop(root):
    return Access(Workspace.objects.create(name="shop"), Actor(root))


@pytest.fixture(autouse=True)
def _each_caller_is_a_worker(monkeypatch):
    """So that nothing but the database can hold them together."""

    class Unshared(defaultdict):
        def __missing__(self, key):
            return self.default_factory()

    monkeypatch.setattr(throttles, "_lines", Unshared(throttles._Line))


def running(access):
    job = access.workspace.jobs.create(kind="test_model", state="running", lease_expires_at=timezone.now())
    return jobs.Context(job, 120)


def gives_up(context, setting, asks=3):
    """Whether a caller is still waiting after it has asked a few times."""
    patience = iter(range(asks))
    try:
        with throttles.admitted(context.job, setting, HELLO, patience.__next__):
            return False
    except RuntimeError:  # The patience ran out, inside a generator.
        return True


def test_workers_share_a_cap_and_a_rate(shop, model_for):
    open_calls, counts = [], []

    def model(_):
        open_calls.append(1)
        counts.append(len(open_calls))
        threading.Event().wait(0.3)
        open_calls.pop()
        return "OK"

    model_for(shop, model, concurrency=2, requests_per_minute=600)
    context, began = running(shop), timezone.now()
    at_once(6, lambda _: llm.Model(context, "solver").call(HELLO))
    assert (len(counts), max(counts)) == (6, 2)
    starts = context.job.model_calls.order_by("created_at").values_list("created_at", flat=True)
    assert all(start - began >= timedelta(seconds=0.1 * n) for n, start in enumerate(starts))


def test_a_pause_that_the_provider_asks_of_one_worker_holds_all_with_that_key(shop, model_for):
    model_for(shop, Failure(429, "Slow down", {"retry-after": "50"}), api_key="sk-one")
    with pytest.raises(llm.ModelUnavailable):
        llm.Model(running(shop), "solver").call(HELLO, attempts=1)
    assert gives_up(running(shop), roles.setting_for(shop.workspace, "solver"))
    assert not gives_up(running(shop), roles.configure(shop, "solver", api_key="sk-another"))


@pytest.mark.parametrize("state", ["running", "cancelled"])
def test_a_killed_workers_place_is_freed_with_its_lease(shop, settings, state):
    setting, killed = roles.configure(shop, "solver", model="m", concurrency=1), running(shop)
    assert not gives_up(killed, setting)  # It never settles its call.
    Job.objects.update(state=state)
    assert gives_up(killed, setting, asks=1)
    killed.job.model_calls.update(created_at=timezone.now() - timedelta(seconds=settings.PAWL_LEASE_SECONDS))
    scheduler.sweep()
    time.sleep(1)  # The caller that gave up keeps its claim for so long.
    assert not gives_up(running(shop), setting)
