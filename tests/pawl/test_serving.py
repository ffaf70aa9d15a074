"""The running product, in both sizes. tests/faults kills its processes at the worst moment."""

import http.client
import itertools
import json
import socket
import stat
import threading
from contextlib import ExitStack

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bench.site import Site
from skills.archives import write_archive
from tests import services
from tests.model_server import ModelServer
from tests.processes import children_of, have_ended
from tests.scenes import SHOP, SKILL, files_of, line, refund, shop_model
from tests.threads import until
from workspaces import limits

_numbers = itertools.count()


class Model:
    """The shop's model, which can keep its callers waiting so that a verdict stays under way."""

    def __init__(self):
        self.answering, self.called = threading.Event(), threading.Event()

    def __call__(self, request):
        self.called.set()
        self.answering.wait()
        return shop_model(request)


class Shop:
    """A new workspace with two goldens, reached by REST."""

    def __init__(self, site, model):
        self.site, self.model, self.name = site, model, f"shop-{next(_numbers)}"
        archive = {"archive": write_archive(files_of(SHOP))}
        site.api.post("workspaces/", data={"name": self.name}, files=archive).raise_for_status()
        traces = {"files": (line(refund(1)) + line(refund(2))).encode()}
        job = self.post("imports/", data={"bless": True}, files=traces)
        until(lambda: self.get(f"jobs/{job['id']}/")["state"] == "done")

    def get(self, path):
        return self.site.api.get(f"workspaces/{self.name}/{path}").raise_for_status().json()

    def post(self, path, **body):
        return self.site.api.post(f"workspaces/{self.name}/{path}", **body).raise_for_status().json()

    def submit(self, sentence):
        return self.post("edits/", json={"changes": {SKILL: f"{SHOP[SKILL]}{sentence}\n"}})

    def submit_and_stall(self):
        self.model.answering.clear()
        self.model.called.clear()
        edit = self.submit("Be brief.")
        until(self.model.called.is_set)
        return edit

    def verdict(self, edit):
        return self.site.verdict(self.name, edit["edit"])

    def watch(self, edit, after=0, token=None):
        url = f"ws{self.site.url.removeprefix('http')}/ws/{self.name}/jobs/{edit['job']}/?after={after}"
        headers = {"Authorization": f"Bearer {token}" if token else self.site.api.headers["Authorization"]}
        return connect(url, additional_headers=headers, proxy=None, open_timeout=60)

    def assert_merged_once(self, edit):
        verdict = self.verdict(edit)
        assert (verdict["decision"], verdict["state"]) == ("PASS", "merged"), verdict["reason"]
        assert [action["kind"] for action in verdict["actions"]] == ["merge"]
        assert sum(commit["subject"].startswith("Merge") for commit in self.get("history/")) == 1
        with self.watch(edit) as stream:
            events = [json.loads(message) for message in stream]
        replays = [event["data"]["replay"] for event in events if event["kind"] == "replay"]
        assert len(replays) == len(set(replays)) == verdict["replays"] + verdict["calibration_replays"]


@pytest.fixture(scope="module")
def model():
    model = Model()
    with ModelServer(model) as server:
        model.url = f"{server.url}/v1"
        yield model
        model.answering.set()


@pytest.fixture(scope="module", params=["embedded", "team"])
def installation(request, model, tmp_path_factory):
    env = {"PAWL_LEASE_SECONDS": "3", "PAWL_MODEL": "openai:shop", "OPENAI_BASE_URL": model.url}
    with ExitStack() as stack:
        if request.param == "team":
            env["PAWL_DATABASE_URL"] = stack.enter_context(services.postgresql())
            env["PAWL_REDIS_URL"] = stack.enter_context(services.redis_server())
        yield stack.enter_context(Site(tmp_path_factory.mktemp("home"), env=env))


@pytest.fixture
def site(installation):
    """One server serves all the tests of a size, unless one of them kills it."""
    return installation if installation.process.poll() is None else installation.start()


@pytest.fixture
def shop(site, model):
    model.answering.set()
    yield Shop(site, model)
    model.answering.set()


def workers_of(site):
    workers = children_of(site.process.pid)
    assert len(workers) == 2
    return workers


def test_a_harmful_edit_is_blocked_and_a_harmless_one_merged(shop):
    harmful, harmless = shop.submit("DELETE the order."), shop.submit("Be brief.")
    assert (shop.verdict(harmful)["decision"], shop.verdict(harmful)["state"]) == ("BLOCK", "reverted")
    shop.assert_merged_once(harmless)
    assert shop.get(f"files/{SKILL}")["text"] == f"{SHOP[SKILL]}Be brief.\n"


def test_a_cancel_holds_the_edit(shop):
    edit = shop.submit_and_stall()
    assert shop.post(f"jobs/{edit['job']}/cancel/")["state"] == "cancelled"
    until(lambda: all(call["state"] == "failed" for call in shop.get("ledger/")["results"]))
    verdict = shop.verdict(edit)
    assert (verdict["decision"], verdict["state"]) == ("WARN", "held")
    assert "admin cancelled it" in verdict["reason"]
    assert shop.get(f"files/{SKILL}")["text"] == SHOP[SKILL]


def test_a_socket_that_keeps_reconnecting_misses_no_event(shop, model):
    edit, seen = shop.submit_and_stall(), []
    while not seen or seen[-1]["kind"] != "end":
        with shop.watch(edit, after=len(seen)) as stream:
            model.answering.set()
            seen += [json.loads(message) for message in itertools.islice(stream, 3)]
    stored = shop.get(f"jobs/{edit['job']}/events/")["results"]
    assert len(seen) > 3
    assert seen == [{key: event[key] for key in ("number", "kind", "data")} for event in stored]


def test_a_revoked_token_loses_its_socket_and_gets_no_other(shop, site, model):
    edit, made = shop.submit_and_stall(), site.api.post("tokens/", json={"purpose": "read"}).json()
    with shop.watch(edit, token=made["token"]) as stream:
        stream.recv(60)
        site.api.delete(f"tokens/{made['id']}/")
        shop.post(f"jobs/{edit['job']}/cancel/")
        until(lambda: stream.close_code)
        assert stream.close_code == 4403
    with pytest.raises(InvalidStatus, match="403"), shop.watch(edit, token=made["token"]):
        pass


def test_the_server_is_healthy_and_its_secrets_are_private(site):
    assert site.api.get(f"{site.url}/healthz").json() == {"status": "ok"}
    private = [site.home / "server.json", site.home / "secret_key", *site.home.glob("pawl.sqlite3*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}


def test_an_oversized_upload_is_refused_before_it_is_sent(site):
    connection = http.client.HTTPConnection(site.url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/api/v1/workspaces/", headers={"Content-Length": limits.UPLOAD_BYTES + 1})
    with connection.getresponse() as answer:
        assert (answer.status, json.load(answer)["error"]["code"]) == (413, "too_large")
    connection.close()


def test_busy_workers_end_quietly_when_the_server_is_killed(shop, site):
    shop.submit_and_stall()
    workers = workers_of(site)
    site.process.kill()
    site.stop()
    until(lambda: have_ended(workers))
    assert "Traceback" not in site.log


def test_a_home_has_one_server_and_its_stop_takes_the_workers_along(tmp_path):
    with Site(tmp_path) as site:
        workers, second = workers_of(site), site.run("serve", "--port", 0)
    assert (second.returncode, "already using" in second.stderr) == (2, True)
    assert (site.process.returncode, have_ended(workers)) == (0, True)


def test_a_port_in_use_is_an_error_that_names_the_remedy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Site(tmp_path).run("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 2
    assert "Choose another with --port" in done.stderr


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("PAWL_MODEL_CONCURRENCY", "0", "PAWL_MODEL_CONCURRENCY is '0'"),
        ("PAWL_REDIS_URL", "redis://:hunter2@127.0.0.1:{port}", "PAWL_REDIS_URL"),
        ("PAWL_DATABASE_URL", "postgresql://pawl:hunter2@127.0.0.1:{port}/pawl", "Cannot open the database"),
    ],
)
def test_a_bad_setting_stops_the_start_with_its_cause(tmp_path, name, value, says):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = Site(tmp_path, env={name: value.format(port=deaf.getsockname()[1])}).run("serve", "--port", 0)
    assert done.returncode == 2
    assert says in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr
