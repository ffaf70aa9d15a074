"""A team install, each of whose processes is killed in turn while it works."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import httpx2
import pytest
import redis
from websockets.sync.client import connect

from tests.faults import audit
from tests.faults.rush import SETTINGS
from tests.faults.tenant import HARM, Tenant, eventually
from tests.model_server import DROP, HANG, Failure, Stream
from tests.team import Team
from workspaces.outages import NO_DATABASE


@pytest.fixture(scope="module")
def team(stack, traps, tmp_path_factory):
    return stack.enter_context(Team(tmp_path_factory.mktemp("team"), workers=0, env=SETTINGS | {"PATH": traps.path}))


@pytest.fixture(scope="module")
def site(team):
    return team.site


def test_a_killed_worker_leaves_a_git_that_merges_late_and_only_once(team, rush):
    with rush.held("before"):
        team.kill("control")
        team.start("control")
        rush.release_models()
        rush.judging.verdict(rush.judged)  # Leases have lapsed, and two busy repositories have held up no sweep.
    assert rush.approval.result() == 200


def test_a_killed_web_process_leaves_an_approval_that_the_sweep_waits_for(team, rush):
    with rush.held("before"):
        team.kill("web")
        team.start("web")
        rush.release_models()
        rush.judging.verdict(rush.judged)
    assert rush.approval.result() is None
    assert (audit.problems(rush.approving), rush.state_of_approved()) == ([], "merged")


def test_work_and_sockets_go_on_without_redis(team, rush):
    tenant = rush.judging
    with rush.held("after"):
        address = f"ws{tenant.url.removeprefix('http')}/ws/{tenant.name}/jobs/{rush.judged['job']}/"
        headers = {"Authorization": tenant.http.headers["Authorization"]}
        with connect(address, additional_headers=headers, proxy=None, open_timeout=60) as socket:
            team.kill("redis")
            later = tenant.submit()
            rush.release_models()
            heard = [json.loads(message)["number"] for message in socket]
        team.start("redis")
    assert heard == [event["number"] for event in tenant.rows(f"jobs/{rush.judged['job']}/events/")]
    assert (rush.approval.result(), tenant.verdict(later)["state"]) == (200, "merged")


def test_a_killed_database_is_named_while_it_is_away_and_catches_up_with_git(team, rush):
    with rush.held("after"):
        team.kill("postgresql")
        rush.release_git()
        rush.release_models()
        assert rush.approval.result() == 503
        refusal = rush.judging.http.get("edits/")
        assert (refusal.status_code, refusal.json()["error"]["message"]) == (503, NO_DATABASE)
        assert rush.merging.capture().is_success
        team.start("postgresql")
    assert rush.state_of_approved() == "merged"


def test_a_provider_that_falters_delays_a_verdict_and_one_that_stays_down_holds_the_edit(stack, site):
    faults = {
        "The provider answered 429: Slow down": Failure(429, "Slow down", {"retry-after-ms": "50"}),
        "no complete reply within 1 s": HANG,
        "The connection to 127.0.0.1": Stream(b'data: {"choices": [{"delta": {"content": "Do"}}]}\n\n', DROP),
    }
    faltering = Tenant(stack, site, timeout=5)
    down = {cause: Tenant(stack, site, timeout=1 if fault is HANG else 60) for cause, fault in faults.items()}
    faltering.model.faults = iter(faults.values())
    for cause, tenant in down.items():
        tenant.model.faults = itertools.repeat(faults[cause])
    edits = {tenant: tenant.submit() for tenant in (faltering, *down.values())}

    assert faltering.verdict(edits[faltering])["state"] == "merged"
    assert sum(call["state"] == "failed" for call in faltering.rows("ledger/")) >= len(faults)
    for cause, tenant in down.items():
        verdict = tenant.verdict(edits[tenant])
        assert (verdict["decision"], verdict["cause"], verdict["state"]) == ("WARN", "fault", "held")
        assert cause in verdict["reason"]
    with pytest.raises(httpx2.RemoteProtocolError):
        tenant.capture(stream=True)
    assert [problem for tenant in edits for problem in audit.problems(tenant)] == []


def test_of_two_reviewers_who_approve_at_once_one_merges_and_the_other_is_told(stack, rush, traps):
    tenant = rush.approving
    browser, contested, other = tenant.browser(stack, "reviewer"), tenant.submit(), tenant.submit()
    assert [tenant.verdict(edit)["state"] for edit in (contested, other)] == ["held", "held"]
    with ThreadPoolExecutor(3) as reviewers, traps.set(tenant, "before") as wait_until_caught:
        by_rest = reviewers.submit(tenant.approve, contested)
        by_page = reviewers.submit(
            browser.post, f"/w/{tenant.name}/edits/{contested['edit']}/approve/", follow_redirects=True
        )
        wait_until_caught()
        beside = reviewers.submit(tenant.approve, other)
        assert not wait([by_rest, by_page, beside], timeout=1).done
    was_page_too_late = "Only an edit that is held can be approved" in by_page.result().text
    assert by_rest.result() == (200 if was_page_too_late else 409)
    assert (beside.result(), audit.problems(tenant)) == (200, [])
    assert [tenant.verdict(edit)["state"] for edit in (contested, other)] == ["merged", "merged"]


@contextmanager
def echoing(url):
    """Publishes each message on this Redis a second time. Yields those that it has."""
    echoed = set()

    def echo(message):
        if message["data"] not in echoed:
            echoed.add(message["data"])
            client.publish(message["channel"], message["data"])

    with redis.Redis.from_url(url) as client, client.pubsub() as listener:
        listener.psubscribe(**{"*": echo})
        thread = listener.run_in_thread(sleep_time=0.2, daemon=True)
        try:
            yield echoed
        finally:
            thread.stop()
            thread.join()


def test_every_message_and_request_delivered_twice_to_two_workers_is_acted_on_once(team, rush):
    team.add_worker()
    eventually(lambda: team.sql("SELECT 1 FROM runtime_worker WHERE NOT slots::jsonb ? 'control'"))
    tenant = rush.merging
    calls_before = len(tenant.provider.requests)
    with echoing(team.redis_url) as echoed:
        for _ in range(2):
            tenant.import_traces(["Sent twice"])
        harmless, again = (tenant.submit(title="note-sent-twice") for _ in range(2))
        harmful = tenant.submit(HARM)
        verdicts = [tenant.verdict(edit) for edit in (harmless, harmful)]
    assert len(echoed) > 5
    assert (again["edit"], [verdict["state"] for verdict in verdicts]) == (harmless["edit"], ["merged", "reverted"])
    # On a busy machine a lease can lapse, which rightly runs a replay again.
    counting = "SELECT count(*), sum(crashes) FROM runtime_job WHERE kind = 'replay' AND parent_id IN (%s, %s)"
    [(replays, lapses)] = team.sql(counting, harmless["job"], harmful["job"])
    assert replays <= len(tenant.provider.requests) - calls_before <= replays + lapses
    assert audit.problems(tenant) == []
