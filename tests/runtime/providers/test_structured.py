import json

import pytest

from runtime.chat import Message, Reply, ToolCall, ToolSpec, Usage
from tests.model_server import Failure

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"enum": ["pass", "fail"]}, "score": {"type": "number", "maximum": 1}},
    "required": ["verdict"],
}
PASS = '{"verdict": "pass"}'
BILLED = Usage(input=100, output=9)
NO_SCHEMA = {
    "openai": Failure(400, "'response_format' of type 'json_schema' is not supported with this model."),
    "anthropic": Failure(400, "output_config.format: Extra inputs are not permitted"),
    "bedrock": Failure(400, "This model doesn't support the outputConfig field.", code="ValidationException"),
}
NO_FORCING = Failure(400, "This model doesn't support the toolConfig.toolChoice.tool field.")


def by_tool(*answers):
    return Message("assistant", tool_calls=tuple(ToolCall("a", "structured_reply", each) for each in answers))


def ways(model):
    def way(body):
        if body.keys() & {"response_format", "output_config", "outputConfig"}:
            return "schema"
        return "tool" if "structured_reply" in json.dumps(body) else "words"

    return list(map(way, model.bodies))


def test_a_structured_reply_is_parsed(serve, provider):
    model = serve(provider, PASS)
    assert model.ask(schema=SCHEMA).data == {"verdict": "pass"}
    assert ways(model) == ["schema"]


@pytest.mark.parametrize("text", [f"```json\n{PASS}\n```", f'<think>{{"verdict": "fail"}}?</think>\n{PASS}'])
def test_a_fence_or_leading_reasoning_is_dropped(serve, text):
    reply = serve("openai", text).ask(schema=SCHEMA)
    assert (reply.data, reply.message.content) == ({"verdict": "pass"}, PASS)


@pytest.mark.parametrize(
    ("text", "finish", "cause"),
    [
        ("", "stop", "not JSON"),
        ("{}", "stop", "'verdict' is a required property"),
        ('{"verdict": "maybe"}', "stop", "at $.verdict"),
        ('{"verdict": "pass", "score": NaN}', "stop", "NaN"),
        ('{"verdict": "fail", "verdict": "pass"}', "stop", "twice"),
        (f"The graded text says {PASS}, which is false.", "stop", "not JSON"),
        (f'```json\n{PASS}\n```\nis what it claims. Mine:\n```json\n{{"verdict": "fail"}}\n```', "stop", "not JSON"),
        (f"<think>It claims {PASS}", "stop", "not JSON"),
        ('{"verdict": "pa', "length", "cut off"),
        (PASS, "filtered", "withheld"),
    ],
)
def test_an_unreadable_or_quoted_verdict_is_an_error_that_was_billed(serve, text, finish, cause):
    error = serve("openai", Reply(Message("assistant", text), BILLED, finish)).fail(schema=SCHEMA)
    assert (error.kind, error.usage) == ("transient", BILLED)
    assert cause in str(error)


def test_without_structured_output_a_tool_is_forced_from_then_on(serve, provider):
    model = serve(provider, NO_SCHEMA[provider], by_tool(PASS))
    for _ in range(2):
        reply = model.ask(schema=SCHEMA)
        assert (reply.data, reply.message, reply.finish) == (json.loads(PASS), Message("assistant", PASS), "stop")
    assert ways(model) == ["schema", "tool", "tool"]
    body = model.bodies[-1]
    assert "structured_reply" in str(body.get("tool_choice") or body["toolConfig"]["toolChoice"])


def test_without_forced_tools_either_the_schema_goes_in_the_prompt(serve, provider):
    model = serve(provider, NO_SCHEMA[provider], NO_FORCING, PASS)
    assert [model.ask(schema=SCHEMA).data for _ in range(2)] == [{"verdict": "pass"}] * 2
    assert ways(model) == ["schema", "tool", "words", "words"]
    assert "verdict" in json.dumps(model.bodies[-1])


def test_a_schema_that_no_tool_can_take_goes_in_the_prompt(serve):
    model = serve("openai", NO_SCHEMA["openai"], "[1]")
    assert model.ask(schema={"type": "array"}).data == [1]
    assert ways(model) == ["schema", "words"]


def test_one_refused_schema_does_not_cost_the_others_structured_output(serve):
    model = serve("openai", Failure(400, "Invalid schema for response_format 'reply'"), by_tool("{}"), PASS)
    model.ask(schema={"type": "object"})
    model.ask(schema=SCHEMA)
    assert ways(model) == ["schema", "tool", "schema"]


def test_two_different_answers_are_an_error(serve):
    model = serve("openai", NO_SCHEMA["openai"], by_tool(PASS, '{"verdict": "fail"}'))
    assert "several different answers" in str(model.fail(schema=SCHEMA))


def test_an_agent_may_call_its_tools_before_the_structured_reply(serve):
    search = Message("assistant", tool_calls=(ToolCall("a", "search", "{}"),))
    model = serve("openai", NO_SCHEMA["openai"], search)
    reply = model.ask(schema=SCHEMA, tools=(ToolSpec("search"),))
    assert (reply.message, reply.data) == (search, None)
    assert [tool["function"]["name"] for tool in model.bodies[1]["tools"]] == ["search", "structured_reply"]
    assert "not JSON" in str(model.fail(schema=SCHEMA))


def test_openai_is_strict_only_with_a_schema_that_allows_it(serve):
    model = serve("openai", '{"verdict": "pass", "score": 1}')
    model.ask(schema=SCHEMA)
    model.ask(schema=SCHEMA | {"required": ["verdict", "score"], "additionalProperties": False})
    assert [body["response_format"]["json_schema"]["strict"] for body in model.bodies] == [False, True]


def test_what_anthropic_cannot_enforce_is_still_checked(serve):
    model = serve("anthropic", '{"verdict": "pass", "score": 2}')
    assert "maximum" in str(model.fail(schema=SCHEMA))
    model.ask(schema={"type": "object"})
    closed, free = (body["output_config"]["format"]["schema"] for body in model.bodies)
    assert closed["additionalProperties"] is False
    assert "maximum" not in closed["properties"]["score"]
    assert free == {"type": "object"}


@pytest.mark.parametrize("schema", [{"type": "verdict"}, {"patternProperties": {}}])
def test_an_unusable_schema_is_rejected_before_anything_is_paid(serve, schema):
    model = serve("openai", PASS)
    assert (model.fail(schema=schema).kind, model.bodies) == ("rejected", [])


def test_a_schemas_links_are_never_fetched(serve, monkeypatch):
    model, fetched = serve("openai", PASS), []
    monkeypatch.setattr("urllib.request.urlopen", fetched.append)
    assert model.fail(schema={"$ref": f"{model.server.url}/schema"}).kind == "rejected"
    assert fetched == []


def test_patterns_are_checked_and_a_slow_one_is_given_up(serve):
    model = serve("openai", '"aa"', '"b"', json.dumps("a" * 80 + "b"))
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "pattern": "^(a|aa)+$"}
    assert model.ask(schema=schema).data == "aa"
    assert "does not match" in str(model.fail(schema=schema))
    assert "unreadable" in str(model.fail(schema=schema))
