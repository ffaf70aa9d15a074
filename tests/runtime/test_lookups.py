"""Look-ups against local services and the real sandbox."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from runtime import lookups, sandbox
from runtime.lookups import Finding, LookupFailed, asking
from runtime.sandboxing import find_sandbox
from tests.data import unavailable
from tests.judging.judged import context_in
from tests.lookup_server import LookupServer
from tests.model_server import HANG, TRICKLE, Raw
from workspaces.errors import Forbidden, Invalid

FETCH = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1], b'{}').read().decode())"
TUNNEL = """\
import http.client, os, sys
link = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
link.set_tunnel(sys.argv[1].removeprefix("http://"))
link.request("POST", "/", b"{}")
print(link.getresponse().read().decode())
"""


def read(access):
    return lookups.live_reads(context_in(access))("get/rate", {"of": "EUR"})


@pytest.fixture
def command(shop, settings):
    settings.PAWL_SANDBOX_READABLE = (Path(sys.prefix), Path(sys.base_prefix))
    try:
        find_sandbox()
    except sandbox.SandboxUnavailable as error:
        unavailable(str(error))

    def command(code, *arguments, **grants):
        lookups.configure(shop, "tools", "command", shlex.join([sys.executable, "-c", code, *arguments]), **grants)
        return read(shop)

    return command


def test_a_live_read_posts_its_arguments_below_the_url(shop):
    assert lookups.live_reads(context_in(shop)) is None
    with LookupServer("0.95") as server:
        lookups.configure(shop, "tools", "url", f"{server.url}/tools/?v=2", key="made-up")
        assert read(shop) == "0.95"
    [sent] = server.requests
    assert (sent.path, sent.body) == ("/tools/get%2Frate?v=2", {"of": "EUR"})
    assert sent.headers["Authorization"] == "Bearer made-up"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(b"made-up is wrong", 401), r"401 \[key\] is wrong"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), "redirect"),
        (Raw(b"x" * (2**20 + 1)), "over 1,048,576 bytes"),
        (HANG, "no complete reply"),
        (TRICKLE, "no complete reply"),
    ],
)
def test_a_service_that_misbehaves_is_an_error_with_its_cause(shop, monkeypatch, reply, cause):
    if reply in (HANG, TRICKLE):
        monkeypatch.setattr(asking, "SECONDS", 0.5)
    with LookupServer(reply) as server:
        lookups.configure(shop, "tools", "url", server.url, key="made-up")
        with pytest.raises(LookupFailed, match=f"The look-up for tools failed.*{cause}"):
            read(shop)
    assert len(server.requests) <= 1


def test_tavily_is_asked_in_its_own_form(shop):
    result = {"title": "Rates", "url": "https://rates.example", "content": "0.95 today", "score": 0.9}
    with LookupServer({"results": [result]}) as server:
        lookup = lookups.configure(shop, "facts", "tavily", server.url, key="made-up")
        assert lookups.search(context_in(shop), lookup, "rate") == [Finding("https://rates.example", "0.95 today")]
        assert (server.requests[0].path, server.requests[0].body["query"]) == ("/search", "rate")
        for server.reply in ("<html>", {"detail": {}}, {"results": [7]}):
            with pytest.raises(LookupFailed):
                lookups.search(context_in(shop), lookup, "rate")


def test_a_command_gets_the_question_and_its_key_and_no_other_secret(command, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "made-up")
    code = "import json, os; print(json.dumps([json.loads(input()), {k: len(v) for k, v in os.environ.items()}]))"
    question, lengths = json.loads(command(code, key="four"))
    assert question == {"tool": "get/rate", "arguments": {"of": "EUR"}}
    assert {name: length for name, length in lengths.items() if "KEY" in name} == {"PAWL_LOOKUP_KEY": 4}
    with pytest.raises(LookupFailed, match="status 1: No such rate"):
        command("raise SystemExit('No such rate')")


@pytest.mark.parametrize("code", [FETCH, TUNNEL], ids=["plain", "tunnel"])
def test_a_command_reaches_only_the_hosts_granted(command, code):
    with LookupServer("0.95") as granted, LookupServer("private") as other:
        hosts = [granted.url.removeprefix("http://")]
        assert command(code, granted.url, hosts=hosts) == "0.95\n"
        with pytest.raises(LookupFailed, match="not among its hosts"):
            command(code, other.url, hosts=hosts)
        with pytest.raises(LookupFailed):
            command(code, other.url)
    assert other.requests == []


def test_only_an_instance_admin_sets_one_and_a_key_never_follows_it_elsewhere(shop, join):
    with pytest.raises(Forbidden):
        lookups.configure(join(shop, "admin"), "facts", "command", "true")
    lookups.configure(shop, "facts", "url", "http://127.0.0.1:1", key="made-up")
    assert lookups.configure(shop, "facts", "url", "http://127.0.0.1:1").sealed_key
    assert not lookups.configure(shop, "facts", "url", "http://127.0.0.1:2").sealed_key


@pytest.mark.parametrize(
    "setting",
    [
        ("facts", "tavily"),
        ("tools", "tavily", "", (), "made-up"),
        ("facts", "url", "rates"),
        ("facts", "command", "'unclosed"),
        ("facts", "command", "true", ["*.example"]),
        ("facts", "command", "true", ["rates.example/path"]),
    ],
)
def test_a_look_up_that_could_not_work_is_refused(shop, setting):
    with pytest.raises(Invalid):
        lookups.configure(shop, *setting)
