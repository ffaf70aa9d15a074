import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.chat import ChatRequest, Message, Reply, ToolCall, ToolSpec
from runtime.providers import call_ids
from runtime.providers.tool_names import ToolNames

TOOLS = (ToolSpec("github.close_issue", "Close an issue"), ToolSpec("search"))
CALLS = (ToolCall("a", "github.close_issue", '{"number": 7}'), ToolCall("b", "search", "{}"))
HISTORY = (
    Message("user", "Tidy up"),
    Message("assistant", " ", CALLS),
    Message("tool", "", tool_call_id="a", name="github.close_issue"),
    Message("tool", "Index is down", tool_call_id="b", is_error=True),
)
ACCEPTED = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def calling(*calls):
    return Message("assistant", tool_calls=calls)


def test_parallel_calls_come_back_under_their_real_names(serve, provider):
    model = serve(provider, calling(ToolCall("a", "github_close_issue", '{"number": 7}'), CALLS[1]))
    reply = model.ask(*HISTORY, tools=TOOLS, forced_tool="github.close_issue")
    assert (reply.message.tool_calls, reply.finish) == (CALLS, "tool_calls")
    assert "github.close_issue" not in json.dumps(model.bodies)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("a._é", min_size=1, max_size=3) | st.text("a.", min_size=63, max_size=66), unique=True))
def test_any_names_get_distinct_accepted_aliases_that_map_back(names):
    request = ChatRequest((), tools=tuple(map(ToolSpec, names)))
    mapping = ToolNames(request)
    aliases = [tool.name for tool in mapping.hide(request).tools]
    assert all(map(ACCEPTED.fullmatch, aliases))
    reply = mapping.restore(Reply(calling(*(ToolCall("", alias, "{}") for alias in aliases))))
    assert [call.name for call in reply.message.tool_calls] == names


def test_missing_and_repeated_ids_in_a_reply_are_replaced(serve, provider):
    model = serve(provider, calling(*(ToolCall(each, "search", "{}") for each in ("", "", "a", "a"))))
    ids = [call.id for call in model.ask(tools=TOOLS).message.tool_calls]
    assert len(set(ids)) == 4
    assert ids[2] == "a"
    assert all(map(ACCEPTED.fullmatch, ids))


def test_calls_count_even_when_a_server_says_stop_and_broken_arguments_are_kept(serve):
    message = {"tool_calls": [{"function": {"name": "search", "arguments": '{"q": '}}]}
    reply = serve("openai", {"choices": [{"message": message, "finish_reason": "stop"}]}).ask(tools=TOOLS)
    assert (reply.finish, reply.message.tool_calls[0].arguments) == ("tool_calls", '{"q": ')


def test_results_follow_their_calls_when_ids_are_missing_repeated_or_not_accepted():
    history = (
        calling(ToolCall("", "first", "{}"), ToolCall("", "second", "{}")),
        Message("tool", "second", name="second"),
        Message("tool", "first"),
        calling(ToolCall("x", "third", "{}"), ToolCall("functions.f:0", "fourth", "{}")),
        Message("tool", "fourth", tool_call_id="functions.f:0"),
        Message("tool", "third", tool_call_id="x"),
        calling(ToolCall("x", "fifth", "{}")),
        Message("tool", "fifth", tool_call_id="x"),
    )
    paired = call_ids.pair(history, ACCEPTED)
    calls = {call.id: call.name for message in paired for call in message.tool_calls}
    assert calls == {message.tool_call_id: message.content for message in paired if message.role == "tool"}
    assert len(calls) == 5
    assert all(map(ACCEPTED.fullmatch, calls))
    assert call_ids.pair(history[:3], ACCEPTED) == paired[:3]


def test_a_result_with_no_call_is_told_in_words():
    orphan = Message("tool", "42", tool_call_id="lost")
    assert call_ids.pair([orphan], ACCEPTED) == (Message("user", "[Tool result] 42"),)


def test_bedrock_gets_parallel_results_in_one_turn_and_no_blank_text(serve):
    model = serve("bedrock", "Done", model="anthropic.claude")
    model.ask(Message("system", " "), *HISTORY, Message("user", "Go on"), tools=TOOLS)
    (body,) = model.bodies
    assert body["messages"][1:] == [
        {
            "role": "assistant",
            "content": [
                {"toolUse": {"toolUseId": "a", "name": "github_close_issue", "input": {"number": 7}}},
                {"toolUse": {"toolUseId": "b", "name": "search", "input": {}}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"toolResult": {"toolUseId": "a", "content": [{"text": "(empty)"}]}},
                {"toolResult": {"toolUseId": "b", "content": [{"text": "Index is down"}], "status": "error"}},
                {"text": "Go on"},
            ],
        },
    ]
    assert "system" not in body
    assert [tool["toolSpec"]["description"] for tool in body["toolConfig"]["tools"]] == ["Close an issue", "search"]


@pytest.mark.parametrize("settings", [{}, {"tools": TOOLS, "tool_choice": "none"}])
def test_bedrock_never_gets_tool_blocks_without_a_tool_config(serve, settings):
    model = serve("bedrock", "Done")
    model.ask(*HISTORY, **settings)
    (body,) = model.bodies
    assert "toolConfig" not in body
    assert {key for turn in body["messages"] for block in turn["content"] for key in block} == {"text"}
    assert {"text": "[Tool error] Index is down"} in body["messages"][-1]["content"]


@pytest.mark.parametrize("provider", ["anthropic", "bedrock"])
def test_turns_alternate_from_the_user_and_none_is_blank(serve, provider):
    model = serve(provider, "Done")
    turns = [("assistant", "Hi"), ("user", "A"), ("assistant", ""), ("user", "B"), ("assistant", "C"), ("user", "")]
    model.ask(*(Message(role, text) for role, text in turns))
    sent = model.bodies[0]["messages"]
    assert [turn["role"] for turn in sent] == ["user", "assistant", "user", "assistant", "user"]
    texts = [[block["text"] for block in turn["content"]] for turn in sent]
    assert texts == [["(empty)"], ["Hi"], ["A", "B"], ["C"], ["(empty)"]]


def test_a_required_call_is_asked_for_in_each_providers_words(serve, provider):
    model = serve(provider, "Done")
    model.ask(tools=TOOLS, tool_choice="required")
    (body,) = model.bodies
    choice = body["toolConfig"]["toolChoice"] if provider == "bedrock" else body["tool_choice"]
    assert choice == {"openai": "required", "anthropic": {"type": "any"}, "bedrock": {"any": {}}}[provider]


def test_openai_gets_a_tools_image_after_all_the_results(serve):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    model = serve("openai", "Done")
    model.ask(*HISTORY[:2], Message("tool", tool_call_id="a", attachments=(image,)), HISTORY[3], tools=TOOLS)
    first, second, attached = model.bodies[0]["messages"][2:]
    assert (first, second["tool_call_id"]) == ({"role": "tool", "content": "", "tool_call_id": "a"}, "b")
    assert (attached["role"], attached["content"][-1]) == ("user", image)
