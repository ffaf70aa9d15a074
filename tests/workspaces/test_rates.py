import itertools
import json
from types import SimpleNamespace

import httpx2
import pytest
from django.test import Client
from typer.testing import CliRunner

from pawl import asgi, cli
from tests.in_process import in_process
from tests.scenes import SHOP, files_of
from tests.services import redis_server
from workspaces import limits, rates, tokens
from workspaces.access import Actor
from workspaces.errors import TooOften
from workspaces.models import User

PASSWORD = "a long pass phrase"
_starts = itertools.count(0, 30_000)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Stands at the start of a span in which nothing has been counted."""
    clock = SimpleNamespace(now=next(_starts))
    monkeypatch.setattr(rates, "time", lambda: clock.now)
    monkeypatch.setattr(rates, "_shared_again_at", 0.0)
    return clock


def sign_in(password, address="192.0.2.1", username="ada", **headers):
    return Client(REMOTE_ADDR=address, headers=headers).post("/sign-in/", {"username": username, "password": password})


def test_guessing_stops_for_a_while_and_locks_nobody_else_out(db, clock):
    User.objects.create_user("ada", password=PASSWORD)
    assert {sign_in(PASSWORD).status_code for _ in range(limits.SIGN_IN_RATE + 1)} == {302}
    assert {sign_in("wrong").status_code for _ in range(limits.SIGN_IN_RATE)} == {200}
    clock.now += 100
    refused = sign_in(PASSWORD, username=" \uff41da", x_forwarded_for="192.0.2.9")
    assert (refused.status_code, refused["Retry-After"]) == (429, "200")
    assert "Try again in 200 seconds" in refused.text
    assert sign_in(PASSWORD, "192.0.2.2").status_code == 302
    clock.now += 200
    assert sign_in(PASSWORD).status_code == 302


def test_guesses_spread_over_accounts_links_or_addresses_stop_too(db, settings, monkeypatch):
    settings.PAWL_SIGN_IN_RATE = 1
    monkeypatch.setattr(limits, "SIGN_IN_SPREAD", 3)
    assert [sign_in("wrong", f"2001:db8::{n}", f"user-{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert [sign_in("wrong", f"::ffff:192.0.2.{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert Client(REMOTE_ADDR="2001:db8::9").get(tokens.sign_in_path(User.objects.create_user("bo"))).status_code == 302
    paths = ["/sign-in/guess/", "/invitations/guess/", "/sso/callback/", "/sso/"]
    assert [Client().get(path).status_code for path in paths] == [403, 404, 404, 429]


def test_each_token_has_a_rate_and_so_has_an_address_with_none(root, api_of, settings, clock, monkeypatch):
    settings.PAWL_API_RATE = 2
    monkeypatch.setattr(limits, "STRANGER_RATE", 2)
    busy = api_of(root)
    assert [Client().get("/api/v1/tokens/").status_code for _ in range(3)] == [401, 401, 429]
    assert [busy.get("/api/v1/tokens/").status_code for _ in range(2)] == [200, 200]
    refused = busy.post("/api/v1/tokens/", {})
    assert (refused.status_code, refused["Retry-After"], refused.json()["error"]["code"]) == (429, "60", "throttled")
    assert root.tokens.count() == 1
    assert api_of(root).get("/api/v1/tokens/").status_code == Client().get("/healthz").status_code == 200
    clock.now += 60
    assert busy.get("/api/v1/tokens/").status_code == 200


def test_processes_count_together_in_redis_and_each_alone_while_it_is_away(settings):
    allowance = rates.Allowance("tries", "ada", 2, 60)

    def allowed():
        try:
            allowance.spend()
        except TooOften:
            return False
        return True

    with redis_server() as settings.PAWL_RATES_URL:
        assert allowed()
        rates._local.clear()  # All that another process would not share.
        rates._redis.cache_clear()
        assert [allowed(), allowed()] == [True, False]
    assert [allowed(), allowed(), allowed()] == [True, True, False]


@pytest.fixture(scope="module")
def url():
    with in_process() as address:
        yield f"http://{address}"


def test_a_forwarded_address_counts_only_if_a_trusted_proxy_added_it(db, url, monkeypatch):
    def statuses(*forwarded):
        with httpx2.Client(base_url=url, trust_env=False, timeout=60) as http:
            return [http.get("/api/v1/tokens/", headers={"X-Forwarded-For": each}).status_code for each in forwarded]

    monkeypatch.setattr(limits, "STRANGER_RATE", 1)
    assert statuses("192.0.2.1", "192.0.2.2") == [401, 429]
    monkeypatch.setattr(asgi.application, "trusted_hosts", _trusting("127.0.0.1/32"))
    assert statuses("192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.2") == [401, 401, 429]


def _trusting(network):
    return asgi.ProxyHeadersMiddleware(None, [network]).trusted_hosts


def test_the_command_line_waits_as_told_and_sends_again(root, url, settings, clock, monkeypatch, tmp_path):
    def pawl(*arguments):
        return CliRunner().invoke(cli.app, [*map(str, arguments), "--json"], catch_exceptions=False)

    def sleep(seconds):
        clock.now += seconds

    settings.PAWL_API_RATE, start = 1, clock.now
    monkeypatch.setenv("PAWL_URL", url)
    monkeypatch.setenv("PAWL_TOKEN", tokens.issue(Actor(root))[1])
    monkeypatch.setattr(cli.client, "_connect", cli.client._connect.__wrapped__)
    monkeypatch.setattr(cli.client, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    (tmp_path / "shop.tgz").write_bytes(cli.client.write_archive(files_of(SHOP)))
    assert json.loads(pawl("accounts").stdout)["username"] == "root"
    assert "a pause of 60 s" in pawl("init", "shop", tmp_path / "shop.tgz").stderr
    made = json.loads(pawl("invite", "shop", "--role", "reviewer").stdout)
    assert made["url"].startswith(f"{url}/invitations/")
    assert json.loads(pawl("invitations", "shop").stdout)["role"] == "reviewer"
    pawl("invitations", "shop", "--revoke", made["id"])
    assert pawl("invitations", "shop").stdout == ""
    assert clock.now - start == 5 * 60
    with pytest.raises(cli.PawlError, match="Too many requests"):
        cli.client.Client().send("GET", "tokens/", timeout=30)
