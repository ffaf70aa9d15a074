"""The capture proxy on a real socket, with the providers' own SDKs as its clients."""

import json
import threading
from dataclasses import replace
from decimal import Decimal

import httpx2
import openai
import pytest
from django.db import OperationalError

from runtime import ledger
from runtime.chat import Message, Reply
from runtime.dialects import openai as chat
from tests.model_server import DROP, TRICKLE, Failure, ModelServer, Raw, Stream
from tests.threads import at_once, until
from tests.traces.capture.shoppers import by_chat, by_gemini, by_messages, by_responses, clerk, story, told
from traces import store
from traces.capture import admission, journal, recorder, signals
from traces.models import CallMark
from workspaces import tokens

HI = {"model": "asked", "messages": [{"role": "user", "content": "Hi"}]}
WHOLE = chat.write_stream(Reply(Message("assistant", "Hello")), "m")
FIRST, REST = WHOLE[: WHOLE.index(b"\n\n") + 2], WHOLE[WHOLE.index(b"\n\n") + 2 :]


def stored(shop, calls):
    until(lambda: shop.workspace.model_calls.count() == calls)
    return list(shop.workspace.traces.order_by("pk"))


def converse_in_every_dialect(web):
    agents = {by_chat: web.openai, by_responses: web.openai, by_messages: web.anthropic, by_gemini: web.http}
    asked = [(agent, f"{agent.__name__} {stream}?", stream) for agent in agents for stream in (False, True)]
    for agent, question, stream in asked:
        assert agent(agents[agent], question, stream) == "It is shipped."
    return [story(question) for _, question, _ in asked]


def test_each_sdk_reaches_its_own_provider_with_only_the_sdks_variables_set(shop, web, monkeypatch):
    with ModelServer(clerk, responses=True) as server:
        for name, value in {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("OPENAI_API_KEY", "the-providers")
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        for stream in (False, True):
            (
                by_chat(web.openai, "a", stream),
                by_responses(web.openai, "b", stream),
                by_messages(web.anthropic, "c", stream),
            )
        by_gemini(web.http, "d", stream=False)
    traces = stored(shop, 14)
    assert [told(trace.conversation) for trace in traces] == [*map(story, "abcabcd")]
    assert [trace.model for trace in traces[:3]] == ["openai:asked", "openai:asked", "anthropic:asked"]
    assert traces[-1].model == "gemini:asked"
    assert {tuple(tool.name for tool in trace.tool_specs) for trace in traces} == {("get_order",)}
    assert [request.path for request in server.requests[:6:2]] == [
        "/v1/chat/completions",
        "/v1/responses",
        "/v1/messages",
    ]
    assert server.requests[0].headers["authorization"] == "Bearer the-providers"
    assert not any(web.token in str(request.headers) for request in server.requests)


def test_other_dialects_are_translated_priced_and_labelled_whatever_the_budget(shop, web, model_for):
    model_for(shop, lambda request: replace(clerk(request), simulated=True), input_price=1, output_price=10)
    ledger.set_budget(shop, monthly_tokens=0)
    stories = converse_in_every_dialect(web)
    traces = stored(shop, 16)
    assert [told(trace.conversation) for trace in traces] == stories
    assert [trace.model for trace in traces[::2]] == ["openai:asked"] * 2 + ["openai:scripted"] * 2
    assert all(trace.simulated for trace in traces)
    assert ledger.total(shop.workspace.model_calls.all()) == ledger.Spend(16, 16 * 160, Decimal("0.004"), True)
    assert web.anthropic.messages.count_tokens(**HI).input_tokens > 0
    assert [model.id for model in web.anthropic.models.list()] == ["scripted"]


def test_bytes_pass_unchanged_as_they_arrive_and_errors_as_they_are(shop, web, model_for):
    seen, error = threading.Event(), b'{"error": {"message": "Slow down, sk-upstream"}}'
    steps = Stream(FIRST, seen, b": ping\r\n\r\n", REST), Raw(error, 429, {"Retry-After": "7", "Set-Cookie": "a=b"})
    server = model_for(shop, *steps, api_key="sk-upstream")
    asked = HI | {"stream": True, "unheard_of": [1]}
    with web.http.stream("POST", f"v1/chat/completions?key={web.token}&v=1", json=asked) as answer:
        chunks = answer.iter_raw()
        assert next(chunks) == FIRST
        seen.set()
        assert b"".join(chunks) == b": ping\r\n\r\n" + REST
    assert (server.requests[0].path, server.requests[0].body) == ("/v1/chat/completions?v=1", asked)

    refused = web.http.post("v1/chat/completions", json=HI)
    assert (refused.status_code, refused.content) == (429, error.replace(b"sk-upstream", b"[key]"))
    assert (refused.headers["retry-after"], refused.headers.get("set-cookie")) == ("7", None)
    assert web.http.post("v1/embeddings", json={}).text == "No such path"
    assert len(stored(shop, 2)) == 1


def test_a_cut_on_either_side_reaches_the_other_and_leaves_no_half_answer(shop, web, model_for):
    server = model_for(shop, Stream(FIRST, DROP), Stream(FIRST, TRICKLE), DROP, Stream(WHOLE, TRICKLE))
    with pytest.raises(httpx2.RemoteProtocolError):
        web.http.post("v1/chat/completions", json=HI | {"stream": True})
    with web.openai.chat.completions.create(**HI, stream=True) as chunks:
        next(chunks)
    assert server.hung_up.wait(10)
    assert web.http.post("v1/chat/completions", json=HI).status_code == 502
    assert stored(shop, 3) == []
    with web.http.stream("POST", "v1/chat/completions", json=HI | {"stream": True}) as answer:
        assert "data: [DONE]" in answer.iter_lines()  # A client that leaves at the last word has had its answer.
    assert len(stored(shop, 4)) == 1


def test_only_a_live_token_that_may_capture_gets_in(shop, web, model_for, root, monkeypatch):
    def status(token, name="shop", path="v1/chat/completions"):
        url = f"{web.url.removesuffix('shop')}{name}/{path}"
        return web.http.post(
            url, json=HI, headers={"x-goog-api-key": "", "Authorization": f"Bearer {token}"}
        ).status_code

    assert status(web.token) == 503
    server = model_for(shop, "Hello")
    (doomed, secret), (_, admins) = tokens.issue(shop.actor), tokens.issue(shop.actor)
    assert [status("sk-mine"), status(tokens.issue(shop.actor, purpose="read")[1])] == [401, 403]
    assert [status(secret, "other"), status(secret)] == [404, 200]
    assert status(secret, path="v1/files") != 200
    assert len(server.requests) == 1

    with monkeypatch.context() as broken:
        broken.setattr(admission, "FRESH_SECONDS", 0)
        broken.setattr(tokens, "authenticate", lambda _: (_ for _ in ()).throw(OperationalError("locked")))
        assert [status(secret), status(admins)] == [200, 503]

    revoke = f"{web.url.removesuffix('capture/shop')}api/v1/tokens/{doomed.pk}/"
    web.http.delete(revoke, headers={"Authorization": f"Bearer {admins}"}).raise_for_status()
    assert status(secret) == 401


def test_a_fault_in_recording_costs_only_that_record(shop, web, model_for, monkeypatch):
    model_for(shop, {"not": "a reply"}, "Hello")
    grow, faults = store.grow, [None, OperationalError("locked"), RuntimeError("a bug")]

    def faulty(*arguments, **options):
        if faults and (fault := faults.pop()):
            raise fault
        return grow(*arguments, **options)

    monkeypatch.setattr(store, "grow", faulty)
    monkeypatch.setattr(recorder, "PATIENCE", 0.01)
    assert web.http.post("v1/chat/completions", json=HI).json() == {"not": "a reply"}
    for calls, traces in [(2, 0), (3, 1)]:
        assert web.openai.chat.completions.create(**HI).choices[0].message.content == "Hello"
        assert len(stored(shop, calls)) == traces
    monkeypatch.setattr(recorder, "QUEUED_BYTES", 0)
    assert web.openai.chat.completions.create(**HI).choices[0].message.content == "Hello"


def test_the_next_process_records_once_what_a_killed_one_had_answered(shop, start, model_for, monkeypatch, settings):
    model_for(shop, "Hello", input_price=1)
    with monkeypatch.context() as patch:
        patch.setattr(journal.Journal, "erase", lambda *_: None)
        killed = start()
        killed.openai.chat.completions.create(**HI)
        killed.proxy.recorder.flush()
        patch.setattr(recorder.Recorder, "_write", lambda *_: [])
        killed.openai.chat.completions.create(model="m", messages=[{"role": "user", "content": "My secret"}])
        killed.proxy.recorder.flush()
    left = list((settings.PAWL_HOME / "capture").iterdir())
    assert len(left) == 2
    assert not any(b"secret" in path.read_bytes() for path in left)
    left[0].with_name("0" * 32).write_bytes(left[0].read_bytes()[:40])

    following = start()
    following.http.get(following.url.replace("capture/shop", "api/v1/workspaces/shop/traces/"))
    assert [(trace.title, trace.model) for trace in stored(shop, 2)] == [
        ("Hi", "openai:asked"),
        ("My secret", "openai:m"),
    ]
    assert all(call.cost for call in shop.workspace.model_calls.all())
    until(lambda: not any((settings.PAWL_HOME / "capture").iterdir()))


def test_conversations_at_once_stay_apart_across_processes_even_if_they_begin_alike(shop, start, model_for):
    model_for(shop, Failure(500, "Try again", {"retry-after-ms": "1"}), clerk)
    webs = [start(), start()]

    def converse(number):
        messages = [{"role": "user", "content": "The same question"}]
        for turn in range(3):
            chunks = webs[(number + turn) % 2].openai.chat.completions.create(model="m", messages=messages)
            reply = chunks.choices[0].message
            after = {"role": "tool", "tool_call_id": "call_1"} if reply.tool_calls else {"role": "user"}
            messages += [reply.to_dict(), after | {"content": f"of {number}"}]

    at_once(12, converse)
    told_of = [[message.text for message in trace.conversation[2:5]] for trace in stored(shop, 37)]
    assert sorted(told_of) == sorted([f"of {n}", f"It is of {n}.", f"of {n}"] for n in range(12))
    assert "question" not in json.dumps(list(CallMark.objects.values()))


def test_a_named_task_is_announced_and_a_conversation_outlives_its_deleted_trace(shop, web, model_for):
    model_for(shop, "Hello")
    heard = []
    signals.captured.connect(listen := lambda trace, task, **_: heard.append((trace.pk, task)))
    web.http.post("task/first/v1/chat/completions", json=HI)
    (trace,) = stored(shop, 1)
    first = trace.pk
    trace.delete()
    more = [*HI["messages"], {"role": "assistant", "content": "Hello"}, {"role": "user", "content": "More"}]
    web.openai.chat.completions.create(model="m", messages=more, extra_headers={"X-Pawl-Task": "second"})
    until(lambda: len(heard) == 2)
    signals.captured.disconnect(listen)
    (trace,) = stored(shop, 2)
    assert (heard, trace.message_count) == ([(first, "first"), (trace.pk, "second")], 4)
    with pytest.raises(openai.BadRequestError, match="no response"):
        web.openai.responses.create(model="m", input="Hi", previous_response_id="resp_unknown")


def test_a_request_for_traces_waits_for_the_call_before_it(shop, web, model_for, monkeypatch):
    monkeypatch.setattr(recorder, "_GATHERING", 0.3)
    model_for(shop, "Hello")
    web.http.post("v1/chat/completions", json=HI)
    web.http.get(web.url.replace("capture/shop", "api/v1/workspaces/shop/traces/"))
    assert [trace.title for trace in shop.workspace.traces.all()] == ["Hi"]
