from contextlib import contextmanager

import openai
import pytest

from runtime.chat import SIMULATOR_FINGERPRINT, ChatRequest, Message, Reply, ToolCall, ToolSpec, Usage
from tests.model_server import Failure, ModelServer

CALLS = (ToolCall("a", "close", '{"number": 7}'), ToolCall("b", "close", '{"number": 8}'))
REPLY = Reply(Message("assistant", "Closing\n\nboth ✓", CALLS), Usage(10, 5, 900, 40), "tool_calls", simulated=True)
ASK = {"model": "solver", "messages": [{"role": "user", "content": "Tidy up"}]}


@contextmanager
def completions(step):
    with (
        ModelServer(step) as server,
        openai.OpenAI(
            base_url=f"{server.url}/v1", api_key="token", max_retries=0, _strict_response_validation=True
        ) as client,
    ):
        yield client.chat.completions


def whole(api, **request):
    return api.create(**request)


def streamed(api, **request):
    with api.stream(**request, stream_options={"include_usage": True}) as stream:
        return stream.get_final_completion()


@pytest.mark.parametrize("ask", [whole, streamed])
def test_the_sdk_reads_text_parallel_calls_usage_and_the_label(ask):
    with completions(REPLY) as api:
        completion = ask(api, **ASK)
    (choice,) = completion.choices
    calls = tuple(ToolCall(each.id, each.function.name, each.function.arguments) for each in choice.message.tool_calls)
    assert Message(choice.message.role, choice.message.content, calls) == REPLY.message
    assert (choice.finish_reason, completion.model) == ("tool_calls", "solver")
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (950, 955)
    assert completion.usage.prompt_tokens_details.cached_tokens == 900
    assert completion.system_fingerprint == SIMULATOR_FINGERPRINT


@pytest.mark.parametrize("ask", [whole, streamed])
def test_a_real_models_silence_is_empty_text_with_no_label(ask):
    with completions(Message("assistant")) as api:
        completion = ask(api, **ASK)
    assert (completion.choices[0].message.content, completion.system_fingerprint) == ("", None)


def test_streamed_calls_stay_apart_whether_a_client_routes_by_index_or_by_id():
    with completions(REPLY) as api:
        chunks = list(api.create(**ASK, stream=True))
    parts = [part for chunk in chunks for part in chunk.choices[0].delta.tool_calls or ()]
    assert [(part.index, part.id, part.function.arguments) for part in parts] == [
        (0, "a", '{"number": 7}'),
        (1, "b", '{"number": 8}'),
    ]


@pytest.mark.parametrize("ask", [whole, streamed])
def test_an_agents_second_turn_is_read_whole(ask):
    seen = []
    parameters = {"type": "object", "properties": {"number": {"type": "integer"}}}
    with completions(lambda request: seen.append(request) or REPLY) as api:
        first = ask(api, **ASK).choices[0].message
        api.create(
            model="solver",
            messages=[
                {"role": "developer", "content": "Triage"},
                first,
                {"role": "tool", "tool_call_id": "a", "content": "ok"},
            ],
            tools=[{"type": "function", "function": {"name": "close", "parameters": parameters}}],
            tool_choice={"type": "function", "function": {"name": "close"}},
            response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": parameters}},
            max_completion_tokens=50,
            temperature=0,
            top_p=0.5,
            stop="END",
            seed=7,
            store=False,
        )
    assert seen[1] == ChatRequest(
        (Message("system", "Triage"), REPLY.message, Message("tool", "ok", tool_call_id="a")),
        tools=(ToolSpec("close", "", parameters),),
        forced_tool="close",
        schema=parameters,
        max_tokens=50,
        temperature=0,
        top_p=0.5,
        stop=("END",),
        seed=7,
    )


@pytest.mark.parametrize(
    ("status", "raised", "kind"),
    [
        (400, openai.BadRequestError, "invalid_request_error"),
        (429, openai.RateLimitError, "rate_limit_error"),
        (502, openai.InternalServerError, "server_error"),
    ],
)
def test_the_sdk_reads_errors(status, raised, kind):
    with completions(Failure(status, "The cause")) as api, pytest.raises(raised) as caught:
        api.create(**ASK)
    assert (caught.value.type, caught.value.body["message"]) == (kind, "The cause")
