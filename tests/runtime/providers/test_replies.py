import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from runtime.chat import Message, Reply, Usage
from tests.model_server import Raw

ANSWER = Message("assistant", "Yes, für immer.")
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}


def completion(message, finish="stop", **fields):
    return {"choices": [{"message": message, "finish_reason": finish}], **fields}


@pytest.mark.parametrize("finish", ["stop", "length", "filtered"])
def test_text_usage_and_finish_arrive(serve, provider, finish):
    reply = Reply(ANSWER, Usage(input=10, output=5, cache_read=900, cache_write=40), finish)
    assert serve(provider, reply).ask() == reply


def test_openai_counts_cached_tokens_inside_the_prompt_and_pawl_apart(serve):
    usage = {"prompt_tokens": 1000, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 880}}
    reply = serve("openai", completion({"content": "Yes"}, usage=usage)).ask()
    assert reply.usage == Usage(input=120, output=7, cache_read=880)


@pytest.mark.parametrize("usage", [None, "n/a", {"prompt_tokens": -1, "completion_tokens": float("nan")}])
def test_missing_usage_is_estimated(serve, usage):
    model = serve("openai", completion({"content": "word " * 80}, usage=usage))
    assert model.ask(Message("user", "word " * 800)).usage == Usage(input=1004, output=104)


def test_a_fully_cached_prompt_is_not_estimated_again(serve, provider):
    usage = Usage(output=5, cache_read=900)
    assert serve(provider, Reply(ANSWER, usage)).ask().usage == usage


def test_only_the_simulator_is_labelled(serve):
    real = completion({"content": "Yes"}, system_fingerprint="fp_1")
    model = serve("openai", Reply(ANSWER, simulated=True), real)
    assert [model.ask().simulated, model.ask().simulated] == [True, False]


def test_an_openai_refusal_is_filtered(serve):
    reply = serve("openai", completion({"content": None, "refusal": "I cannot."})).ask()
    assert (reply.finish, reply.message.content) == ("filtered", "I cannot.")


def test_garbage_under_a_200_is_an_error(serve, provider):
    bodies = [
        b"",
        b"<html>Sign in</html>",
        b"\xff\xfe\xfd",
        b"null",
        b"[]",
        b"{}",
        b'{"choices": [], "content": [], "output": {"message": {"content": []}}}',
        b'{"choices": [{"message": {}}], "content": 7, "output": {"message": {}}}',
        b'{"choices": [{"message": {"content": 7}}], "content": [7], "output": 7}',
        b'{"choices": [{"message": {"tool_calls": [{}]}}], "content": [{"type": "tool_use"}],'
        b' "output": {"message": {"content": [{"toolUse": {}}]}}}',
        b"[" * 100_000,
    ]
    model = serve(provider, *map(Raw, bodies))
    assert [model.fail().kind for _ in bodies] == ["transient"] * len(bodies)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", completion({"content": "Ye"}, "error", usage={"completion_tokens": 3})),
        ("anthropic", {"content": [], "stop_reason": "schema_enforcement_failed", "usage": {"output_tokens": 3}}),
        (
            "bedrock",
            {"output": {"message": {"content": []}}, "stopReason": "malformed_tool_use", "usage": {"outputTokens": 3}},
        ),
    ],
)
def test_a_reply_that_the_provider_disowns_is_an_error_that_was_billed(serve, provider, body):
    error = serve(provider, body).fail()
    assert (error.kind, error.usage.output) == ("transient", 3)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", completion({"content": "Yes", "reasoning_content": "Hm"})),
        ("anthropic", {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Yes"}]}),
        (
            "bedrock",
            {
                "output": {
                    "message": {"content": [{"reasoningContent": {"reasoningText": {"text": "Hm"}}}, {"text": "Yes"}]}
                }
            },
        ),
    ],
)
def test_reasoning_is_not_part_of_the_answer(serve, provider, body):
    assert serve(provider, body).ask().message == Message("assistant", "Yes")


def test_settings_are_sent_in_each_providers_words_and_only_openai_has_a_seed(serve, provider):
    model = serve(provider, "Yes")
    messages = Message("system", "Be brief."), Message("user", "Stale?", extra={"private": 1})
    model.ask(*messages, max_tokens=50, temperature=0, top_p=0.5, stop=("END",), seed=7)
    assert (
        model.bodies[0]
        == {
            "openai": {
                "model": model.endpoint.model,
                "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Stale?"}],
                "max_tokens": 50,
                "temperature": 0,
                "top_p": 0.5,
                "stop": ["END"],
                "seed": 7,
            },
            "anthropic": {
                "model": model.endpoint.model,
                "system": "Be brief.",
                "messages": [{"role": "user", "content": [{"type": "text", "text": "Stale?"}]}],
                "max_tokens": 50,
                "temperature": 0,
                "top_p": 0.5,
                "stop_sequences": ["END"],
            },
            "bedrock": {
                "system": [{"text": "Be brief."}],
                "messages": [{"role": "user", "content": [{"text": "Stale?"}]}],
                "inferenceConfig": {"maxTokens": 50, "temperature": 0, "topP": 0.5, "stopSequences": ["END"]},
            },
        }[provider]
    )


def test_images_reach_every_provider(serve, provider):
    model = serve(provider, "A greeting")
    model.ask(Message("user", attachments=(IMAGE,)))
    assert model.bodies[0]["messages"][0]["content"] == [
        {
            "openai": IMAGE,
            "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}},
            "bedrock": {"image": {"format": "png", "source": {"bytes": "aGk="}}},
        }[provider]
    ]


@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
def test_an_attachment_that_cannot_be_sent_is_rejected_not_dropped(serve, provider):
    model = serve(provider, "Yes")
    error = model.fail(Message("user", "Listen", attachments=({"type": "input_audio"},)))
    assert (error.kind, model.bodies) == ("rejected", [])
    assert "input_audio" in str(error)


def test_64_calls_run_at_once_and_keep_their_connections(serve, provider, monkeypatch):
    model = serve(provider, "Yes")
    everyone = threading.Barrier(64)
    answer, connections = model.server.answer, set()

    def answer_together(received):
        connections.add(threading.current_thread())
        everyone.wait(60)
        return answer(received)

    monkeypatch.setattr(model.server, "answer", answer_together)
    with ThreadPoolExecutor(64) as pool:
        for _ in range(2):
            replies = list(pool.map(lambda number: model.ask(Message("user", f"q{number}")), range(64)))
            assert [reply.message.content for reply in replies] == ["Yes"] * 64
    assert len({json.dumps(body) for body in model.bodies}) == 64
    assert len(connections) == 64
