from contextlib import contextmanager

import anthropic
import pytest

from runtime.chat import ChatRequest, Message, Reply, ToolCall, ToolSpec, Usage
from runtime.dialects import DIALECTS
from tests.model_server import Failure, ModelServer

CALLS = (ToolCall("a", "close", '{"number": 7}'), ToolCall("b", "close", "{}"))
REPLY = Reply(Message("assistant", "Closing\n\nboth ✓", CALLS), Usage(10, 5, 900, 40), "tool_calls")
ASK = {"model": "solver", "max_tokens": 50, "messages": [{"role": "user", "content": "Tidy up"}]}


@contextmanager
def messages(step):
    with (
        ModelServer(step) as server,
        anthropic.Anthropic(
            base_url=server.url, api_key="token", max_retries=0, _strict_response_validation=True
        ) as client,
    ):
        yield client.messages


def whole(api, **request):
    return api.create(**request)


def streamed(api, **request):
    with api.stream(**request) as stream:
        return stream.get_final_message()


@pytest.mark.parametrize("ask", [whole, streamed])
def test_the_sdk_reads_text_parallel_calls_and_usage(ask):
    with messages(REPLY) as api:
        message = ask(api, **ASK)
    text, *calls = message.content
    assert (text.text, message.stop_reason, message.model) == (REPLY.message.content, "tool_use", "solver")
    assert [(call.id, call.name, call.input) for call in calls] == [("a", "close", {"number": 7}), ("b", "close", {})]
    assert message.usage.model_dump(exclude_none=True) == {
        "input_tokens": 10,
        "output_tokens": 5,
        "cache_read_input_tokens": 900,
        "cache_creation_input_tokens": 40,
    }


@pytest.mark.parametrize("ask", [whole, streamed])
def test_an_empty_reply_that_was_cut_off_says_so(ask):
    with messages(Reply(Message("assistant"), finish="length")) as api:
        message = ask(api, **ASK)
    assert (message.content, message.stop_reason) == ([], "max_tokens")


@pytest.mark.parametrize("arguments", ['{"number": ', "[7]", '{"number": NaN}'])
def test_another_providers_broken_arguments_reach_the_agent_inside_an_object(arguments):
    reply = Reply(Message("assistant", tool_calls=(ToolCall("a", "close", arguments),)))
    (call,) = DIALECTS["anthropic"].write_reply(reply, "solver")["content"]
    assert call["input"] == {"unparsed_arguments": arguments}


@pytest.mark.parametrize("ask", [whole, streamed])
def test_an_agents_second_turn_is_read_whole(ask):
    seen = []
    schema = {"type": "object", "properties": {"number": {"type": "integer"}}}
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}}
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "ok"}, image]},
        {"type": "tool_result", "tool_use_id": "b", "content": "No number", "is_error": True},
        {"type": "text", "text": "Go on"},
    ]
    with messages(lambda request: seen.append(request) or REPLY) as api:
        first = ask(api, **ASK)
        api.create(
            model="solver",
            max_tokens=50,
            system=[{"type": "text", "text": "Triage", "cache_control": {"type": "ephemeral"}}],
            messages=[
                {"role": "assistant", "content": [thinking, *first.content]},
                {"role": "user", "content": results},
            ],
            tools=[{"name": "close", "input_schema": schema}],
            tool_choice={"type": "any"},
            output_config={"format": {"type": "json_schema", "schema": schema}},
            stop_sequences=["END"],
            metadata={"user_id": "u"},
            extra_body={"temperature": 0},
        )
    attachment = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    assert seen[1] == ChatRequest(
        (
            Message("system", "Triage"),
            REPLY.message,
            Message("tool", "ok", tool_call_id="a", attachments=(attachment,)),
            Message("tool", "No number", tool_call_id="b", is_error=True),
            Message("user", "Go on"),
        ),
        tools=(ToolSpec("close", "", schema),),
        tool_choice="required",
        schema=schema,
        max_tokens=50,
        temperature=0,
        stop=("END",),
    )


@pytest.mark.parametrize(
    ("status", "raised", "kind"),
    [
        (400, anthropic.BadRequestError, "invalid_request_error"),
        (429, anthropic.RateLimitError, "rate_limit_error"),
        (502, anthropic.InternalServerError, "api_error"),
    ],
)
def test_the_sdk_reads_errors(status, raised, kind):
    with messages(Failure(status, "The cause")) as api, pytest.raises(raised) as caught:
        api.create(**ASK)
    assert caught.value.body["error"] == {"type": kind, "message": "The cause"}
