import json
from datetime import timedelta
from functools import partial

import httpx2
import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from frontend import feeds, sockets
from runtime import jobs, roles
from runtime.jobs import events
from tests.in_process import in_process
from tests.walking import filled
from workspaces import accounts, limits, members, tokens
from workspaces.access import Access, Actor
from workspaces.models import Token, User, Workspace


@pytest.fixture(scope="module")
def address():
    with in_process() as address:
        yield address


@pytest.fixture
def shop(root):
    """Sockets need no repository."""
    return Access(Workspace.objects.create(name="shop"), Actor(root))


@pytest.fixture
def job(shop):
    job = roles.start_test(shop, "solver")
    events.emit(job.pk, "step", {"n": 1})
    return job


@pytest.fixture
def viewer(shop, join):
    return join(shop, "viewer").actor.user


@pytest.fixture
def watch(address, job):
    def watch(headers, query="", path=None):
        url = f"ws://{address}{path or f'/ws/shop/jobs/{job.pk}/'}{query}"
        return connect(url, additional_headers=headers, proxy=None, open_timeout=60)

    return watch


@pytest.fixture
def browser(client, viewer, address):
    client.force_login(viewer)
    return {"Cookie": f"pawl_session={client.session.session_key}", "Origin": f"http://{address}"}


def bearer(user, **token):
    return {"Authorization": f"Bearer {tokens.issue(Actor(user), **token)[1]}"}


def rest_of(stream):
    """The numbers of the events still to come, and the code that the socket then closes with."""
    numbers = []
    try:
        while True:
            numbers.append(json.loads(stream.recv(60))["number"])
    except ConnectionClosed as closed:
        return numbers, closed.rcvd.code


def is_refused(watch, *arguments, **options):
    try:
        with watch(*arguments, **options):
            return False
    except InvalidStatus as refusal:
        if refusal.response.status_code != 403:
            raise
        return True


def test_a_socket_sends_the_past_then_the_present_and_closes_at_the_end(shop, job, watch, browser):
    with watch(browser) as stream:
        assert json.loads(stream.recv(60)) == {"number": 1, "kind": "step", "data": {"n": 1}}
        stream.send("Whatever a client says is ignored.")
        events.emit(job.pk, "step", {})
        jobs.cancel(shop, job)
        assert rest_of(stream) == ([2, 3], 1000)


def test_a_socket_that_is_asked_for_batches_sends_lists(shop, job, watch, browser):
    events.emit(job.pk, "step", {})
    with watch(browser, "?batched=1") as stream:
        assert [event["number"] for event in json.loads(stream.recv(60))] == [1, 2]
        jobs.cancel(shop, job)
        assert [[event["kind"] for event in json.loads(message)] for message in stream] == [["end"]]


@pytest.mark.parametrize(("after", "first"), [("2", 3), ("6", 7), ("99", 7), ("-1", 1), ("%C2%B2", 1)])
def test_a_socket_starts_after_the_event_named(shop, job, watch, browser, monkeypatch, after, first):
    monkeypatch.setattr(feeds, "BATCH", 2)
    for _ in range(4):
        events.emit(job.pk, "step", {})
    jobs.cancel(shop, job)
    with watch(browser, f"?after={after}") as stream:
        assert rest_of(stream) == (list(range(first, 7)), 1000)


@pytest.mark.parametrize("route", [f"/{route.pattern}" for route in sockets.routes[:-1]])
def test_only_a_live_token_that_may_read_the_workspace_opens_any_socket(
    django_db_reset_sequences, root, watch, viewer, browser, route
):
    watch = partial(watch, path=filled(route))
    Workspace.objects.create(name="bank")
    revoked = bearer(root)
    Token.objects.update(revoked_at=timezone.now())
    outsider = bearer(User.objects.create_user("outsider"))
    for headers in ({}, revoked, outsider, bearer(root, purpose="capture"), bearer(root, workspace="bank")):
        assert is_refused(watch, headers)
    assert is_refused(watch, browser | {"Origin": "http://other.example"})
    assert not is_refused(watch, bearer(viewer, purpose="read"))


def test_a_cookie_counts_only_from_pawls_own_pages(watch, browser, address, settings):
    settings.PAWL_PUBLIC_URL = "https://pawl.example"
    for origin in ("http://other.example", "http://127.0.0.1:1", f"http://{address}.example", "null", "http://["):
        assert is_refused(watch, browser | {"Origin": origin})
    assert is_refused(watch, {"Cookie": browser["Cookie"]})
    assert is_refused(watch, browser | {"Cookie": 'pawl_session="made-up\\000key"'})
    assert not is_refused(watch, browser | {"Origin": "https://pawl.example"})


def test_a_job_is_watched_only_through_its_own_workspace(root, job, watch):
    Workspace.objects.create(name="bank")
    for path in (f"/ws/bank/jobs/{job.pk}/", f"/ws/shop/jobs/{10**30}/", f"/ws/a%00/jobs/{job.pk}/", "/other"):
        assert is_refused(watch, bearer(root), path=path)


def new_password(user):
    user.set_password("another password")
    user.save()


LOSSES = {
    "an expired session": lambda shop, user: Session.objects.update(expire_date=timezone.now() - timedelta(1)),
    "a new password": lambda shop, user: new_password(user),
    "a closed account": lambda shop, user: accounts.change(shop.actor, user.username, is_active=False),
    "removal": lambda shop, user: members.remove(shop, user.username),
    "an expired token": lambda shop, user: user.tokens.update(expires_at=timezone.now()),
    "a revoked token": lambda shop, user: tokens.revoke(Actor(user), user.tokens.get().pk),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_open_socket_ends_with_its_owners_right(shop, watch, browser, viewer, loss):
    with watch(bearer(viewer) if "token" in loss else browser) as stream:
        stream.recv(60)
        LOSSES[loss](shop, viewer)
        assert rest_of(stream) == ([], 4403)


def test_signing_out_ends_a_socket_without_waiting_for_the_next_check(watch, browser, client, monkeypatch):
    monkeypatch.setattr(sockets, "_POLLS_A_CHECK", 10**6)
    with watch(browser) as stream:
        stream.recv(60)
        assert client.post("/sign-out/").url == "/sign-in/"
        assert rest_of(stream) == ([], 4403)


def test_an_upload_that_states_no_length_is_stopped_at_the_limit(address, root, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    answer = httpx2.post(
        f"http://{address}/api/v1/workspaces/",
        content=iter([b"x" * 600] * 2),
        headers=bearer(root),
        trust_env=False,
        timeout=60,
    )
    assert (answer.status_code, answer.json()["error"]["code"]) == (413, "too_large")
