"""Chat Completions, as a server speaks it."""

import secrets
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from runtime import openai_form
from runtime.chat import SIMULATOR_FINGERPRINT, ChatRequest, Message, Reply, ToolSpec, Usage
from runtime.dialects import events
from runtime.dialects.fields import Body, Choice, Fields, objects, require_inline, with_tools
from runtime.usage import count
from workspaces.errors import Invalid
from workspaces.text import parse_json

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class _Request(Fields):
    messages: list[Any] = Field(min_length=1)
    tool_choice: Any = None
    response_format: Any = None
    functions: Any = None
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] | None = None
    seed: int | None = None
    n: Literal[1] | None = None


def read_conversation(body: Body) -> ChatRequest:
    tools = _own_tools(objects(body.get("tools") or body.get("functions")))
    return ChatRequest(openai_form.read_messages(body.get("messages")), openai_form.read_tools(tools))


def read_request(body: object) -> ChatRequest:
    fields = _Request.read(body)
    if fields.functions:
        raise Invalid('"functions" is not supported: use "tools"')
    messages = openai_form.read_messages(fields.messages)
    require_inline(messages)
    tools = openai_form.read_tools(_own_tools(fields.tools or []))
    choice, forced = read_choice(fields.tool_choice, tools)
    return ChatRequest(
        messages=messages,
        tools=tools,
        tool_choice=choice,
        forced_tool=forced,
        schema=read_schema(fields.response_format),
        max_tokens=fields.max_completion_tokens or fields.max_tokens,
        temperature=fields.temperature,
        top_p=fields.top_p,
        stop=(fields.stop,) if isinstance(fields.stop, str) else tuple(fields.stop or ()),
        seed=fields.seed,
    )


def confine(body: Body) -> Body:
    return with_tools(body, _own_tools(body.get("tools") or []), without=["web_search_options", "plugins"])


def read_reply(body: Body) -> Reply:
    match body:
        case {"choices": [{"message": dict(item)} as choice, *_]} if choice.get("finish_reason") != "error":
            said = openai_form.read_message({**item, "role": "assistant"})
            message = Message("assistant", said.content or item.get("refusal") or None, said.tool_calls)
            return Reply(message, read_usage(body.get("usage")), simulated=is_simulated(body))
    raise Invalid("it has no choices with a message")


def read_usage(report: object, prompt: str = "prompt_tokens", completion: str = "completion_tokens") -> Usage:
    read = count(report, f"{prompt}_details", "cached_tokens")
    written = count(report, f"{prompt}_details", "cache_write_tokens")
    return Usage(max(count(report, prompt) - read - written, 0), count(report, completion), read, written)


def is_simulated(body: Body) -> bool:
    return body.get("system_fingerprint") == SIMULATOR_FINGERPRINT


def join_stream(chunks: Sequence[Any]) -> Body:
    body: Body = {}
    choices = []
    for chunk in objects(chunks):
        body |= {key: value for key, value in chunk.items() if value}
        choices += [choice for choice in objects(chunk.get("choices")) if not choice.get("index")]
    reason = next((choice["finish_reason"] for choice in reversed(choices) if choice.get("finish_reason")), None)
    if not reason and not (choices and events.DONE in chunks):
        raise Invalid("the stream ended early")
    deltas = objects([choice.get("delta") for choice in choices])
    message: Body = {key: "".join(delta.get(key) or "" for delta in deltas) for key in ("content", "refusal")}
    return body | {"choices": [{"message": message | {"tool_calls": _join_calls(deltas)}, "finish_reason": reason}]}


def write_reply(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> Body:
    usage = reply.usage
    finish = "content_filter" if reply.finish == "filtered" else reply.finish
    message = openai_form.write_message(reply.message)
    if not reply.message.tool_calls:
        message["content"] = reply.message.text
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "system_fingerprint": SIMULATOR_FINGERPRINT if reply.simulated else None,
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": usage.total - usage.output,
            "completion_tokens": usage.output,
            "total_tokens": usage.total,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        },
    }


def write_stream(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> bytes:
    head: Body = write_reply(reply, model) | {"object": "chat.completion.chunk"}
    (choice,), usage = head.pop("choices"), head.pop("usage")
    # Each call goes whole, with its own index and id, since some clients route by one and some by the other.
    calls = [{"index": index, **call} for index, call in enumerate(choice["message"].pop("tool_calls", ()))]
    deltas = [choice["message"], *({"tool_calls": [call]} for call in calls)]
    chunks = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    # Usage rides on the last choice: a chunk with none breaks clients that did not ask for one.
    last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    chunks.append(head | {"choices": [last], "usage": usage})
    return events.write(chunks) + f"data: {events.DONE}\n\n".encode()


def write_error(status: int, message: str) -> Body:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def read_choice(choice: Any, tools: tuple[ToolSpec, ...]) -> Choice:
    match choice:
        case None | "auto" | "none" | "required":
            return choice or "auto", None
        case {"function": {"name": str(name)}} | {"name": str(name)} if any(tool.name == name for tool in tools):
            return "auto", name
    raise Invalid('"tool_choice" must be auto, none, required or one of the tools')


def read_schema(response_format: object) -> Mapping[str, Any] | None:
    match response_format:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "object"}
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}} | {"schema": dict(schema)}:
            return schema
    raise Invalid('"response_format" must be text, json_object, or json_schema with a schema')


def _own_tools(tools: list[Any]) -> list[Any]:
    """Less those that the provider would run."""
    return [tool for tool in tools if not isinstance(tool, dict) or tool.get("type") in (None, "function", "custom")]


def _join_calls(deltas: Sequence[Body]) -> list[Body]:
    """Some servers give every call index 0, so a new id starts a call; others interleave pieces that have no id."""
    calls: list[dict[str, list[str]]] = []
    by_index: dict[object, dict[str, list[str]]] = {}
    by_id: dict[tuple[object, str], dict[str, list[str]]] = {}
    for delta in deltas:
        for piece in objects(delta.get("tool_calls") or [delta.get("function_call")]):
            index, call_id = piece.get("index"), piece.get("id") or ""
            function = piece.get("function") or piece.get("custom") or piece
            call = by_id.get((index, call_id)) if call_id else by_index.get(index)
            if call is None and not function.get("name"):  # A piece that names nothing starts nothing.
                call = by_index.get(index, calls[-1] if calls else None)
            if call is None or (not call_id and _is_another(call, function)):
                calls.append(call := defaultdict(list, id=[call_id]))
            by_index[index] = by_id[index, call_id] = call
            for key in ("name", "arguments", "input"):
                if function.get(key) and not (key == "name" and call[key] == [function[key]]):
                    call[key].append(function[key])
    joined = [{key: "".join(pieces) for key, pieces in call.items()} for call in calls]
    return [{"arguments": "{}", "type": "custom" if "input" in call else "function"} | call for call in joined]


def _is_another(call: Mapping[str, list[str]], function: Body) -> bool:
    """Some servers send whole calls with neither an id nor an index of their own."""
    if not (function.get("name") and str(function.get("arguments")).startswith("{")):
        return False
    try:
        return isinstance(parse_json("".join(call.get("arguments", ()))), dict)
    except Invalid:
        return False
