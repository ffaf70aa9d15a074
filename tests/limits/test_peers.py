"""Models, tool servers and clients on loopback that send too much."""

import json

import pytest

from runtime.providers import transport
from tests.lookup_server import LookupServer
from tests.model_server import Raw
from tests.runtime.providers.conftest import serve  # noqa: F401 - A fixture.
from tests.traces.capture.conftest import shop, start, web  # noqa: F401 - Fixtures.
from tests.traces.capture.test_proxy import HI
from traces.capture import proxy
from traces.models import ToolServer
from traces.tools import clients, mcp_http, mcp_server, witness


def test_the_proxy_refuses_a_large_or_looping_call_and_passes_on_what_it_cannot_record(
    shop,  # noqa: F811
    web,  # noqa: F811
    model_for,
    monkeypatch,
):
    def call(**headers):
        return web.http.post("v1/chat/completions", json=HI, headers=headers)

    model_for(shop, "Hello")
    assert call(via=", ".join(["1.1 pawl"] * proxy._HOPS)).status_code == 508
    with monkeypatch.context() as patch:
        patch.setattr(proxy, "REQUEST_BYTES", 10)
        assert call().status_code == 413
    queue = [f"traces.capture.recorder.QUEUED_{unit}" for unit in ("CALLS", "BYTES")]
    for constant in (*queue, "runtime.forwarding.REPLY_BYTES", None):
        with monkeypatch.context() as patch:
            if constant:
                patch.setattr(constant, 0)
            assert "Hello" in call().text
            web.http.post("v1/chat/completions", headers={"x-goog-api-key": ""})  # By its answer, that call has ended.
            web.proxy.recorder.flush()
        assert shop.workspace.traces.exists() == (constant is None)


def test_a_providers_reply_has_a_size(serve, monkeypatch):  # noqa: F811
    monkeypatch.setattr(transport, "_LARGEST_REPLY", 10)
    assert "larger than" in str(serve("openai", "Hello").fail())


class EndlessTools(LookupServer):
    def answer(self, received):
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "tools": [], "nextCursor": "more"}
        reply = {"jsonrpc": "2.0", "id": received.body.get("id"), "result": result}
        return Raw(json.dumps(reply).encode(), headers={"Content-Type": "application/json"})


@pytest.mark.parametrize(
    ("module", "constant", "cause"),
    [(clients, "_PAGES", "past 2 pages"), (mcp_http, "LARGEST_MESSAGE", "over 2 bytes")],
)
def test_a_tool_server_that_goes_on_is_cut_off(monkeypatch, module, constant, cause):
    monkeypatch.setattr(module, constant, 2)
    with EndlessTools("") as server:
        client = clients.McpClient(ToolServer(kind=ToolServer.Kind.MCP, target=server.url), "")
        with pytest.raises(mcp_http.NoReply, match=cause):
            client.tools()
        client.close()


def test_a_batch_has_a_length():
    def status(count):
        pings = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in range(count)]
        return mcp_server.Server(list, None).answer(json.dumps(pings).encode())[0]

    assert (status(mcp_server.BATCH), status(mcp_server.BATCH + 1)) == (200, 400)


def test_reports_that_pawl_does_not_take_are_dropped_with_a_warning(monkeypatch):
    monkeypatch.setattr(witness, "BACKLOG", 0)
    witness.Reporter(lambda report: False, (warnings := []).append).add({})
    assert warnings == ["0 reports are waiting for Pawl, so this one is dropped."]
