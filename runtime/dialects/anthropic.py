"""Anthropic's Messages API, as a server speaks it."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from pydantic import Field

from runtime import anthropic_form
from runtime.chat import ChatRequest, Reply, ToolSpec, Usage
from runtime.dialects import events
from runtime.dialects.fields import Body, Choice, Fields, objects, with_tools
from runtime.usage import count
from workspaces.errors import Invalid

_USAGE = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "filtered": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class _Request(Fields):
    messages: list[Any] = Field(min_length=1)
    system: str | list[Any] | None = None
    tool_choice: Any = None
    stop_sequences: list[str] | None = None
    output_config: dict[str, Any] | None = None
    output_format: Any = None


def read_conversation(body: Body) -> ChatRequest:
    system = anthropic_form.read_turn("system", body["system"], strict=False) if body.get("system") else []
    messages = anthropic_form.read_messages(objects(body.get("messages")), strict=False)
    return ChatRequest((*system, *messages), anthropic_form.read_tools(objects(body.get("tools"))))


def read_request(body: object) -> ChatRequest:
    fields = _Request.read(body)
    system = anthropic_form.read_turn("system", fields.system) if fields.system else []
    tools = anthropic_form.read_tools(fields.tools or [])
    choice, forced = _read_choice(fields.tool_choice, tools)
    return ChatRequest(
        messages=(*system, *anthropic_form.read_messages(fields.messages)),
        tools=tools,
        tool_choice=choice,
        forced_tool=forced,
        schema=_read_schema((fields.output_config or {}).get("format") or fields.output_format),
        max_tokens=fields.max_tokens,
        temperature=fields.temperature,
        top_p=fields.top_p,
        stop=tuple(fields.stop_sequences or ()),
    )


def confine(body: Body) -> Body:
    tools = list(filterfalse(anthropic_form.is_hosted, body.get("tools") or []))
    return with_tools(body, tools, without=["mcp_servers", "container"])


def read_reply(body: Body) -> Reply:
    (message,) = anthropic_form.read_turn("assistant", body.get("content"), strict=False)
    return Reply(message, read_usage(body.get("usage")))


def read_usage(report: object) -> Usage:
    return Usage(*(count(report, key) for key in _USAGE))


def join_stream(stream: Sequence[Any]) -> Body:
    body: Body = {}
    usage: Body = {}
    blocks: dict[int, Body] = {}
    pieces: defaultdict[int, list[str]] = defaultdict(list)
    for event in stream:
        match event:
            case {"type": "message_start", "message": dict(body)}:
                usage |= body.get("usage") or {}
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"index": int(index), "delta": {"text": str(piece)} | {"partial_json": str(piece)}}:
                pieces[index].append(piece)
            case {"type": "message_delta", "usage": dict(counts)}:
                usage |= {key: value for key, value in counts.items() if value}
            case {"type": "message_stop"}:
                content = [_filled(block, "".join(pieces[index])) for index, block in blocks.items()]
                return body | {"content": content, "usage": usage}
    raise Invalid("the stream ended early")


def write_reply(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> Body:
    return {
        "id": f"msg_{secrets.token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": anthropic_form.write_blocks(reply.message),
        "stop_reason": _STOP_REASONS[reply.finish],
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write,
        },
    }


def write_stream(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> bytes:
    return events.write(_events(write_reply(reply, model)))


def write_error(status: int, message: str) -> Body:
    kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def _filled(block: Body, streamed: str) -> Body:
    if block.get("type") == "text":
        return block | {"text": (block.get("text") or "") + streamed}
    return block | {"input": anthropic_form.write_input(streamed)} if streamed else block


def _events(message: Body) -> Iterator[Body]:
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _read_choice(choice: object, tools: tuple[ToolSpec, ...]) -> Choice:
    match choice:
        case None | {"type": "auto"}:
            return "auto", None
        case {"type": "none"}:
            return "none", None
        case {"type": "any"}:
            return "required", None
        case {"type": "tool", "name": str(name)} if any(tool.name == name for tool in tools):
            return "auto", name
    raise Invalid('"tool_choice" must be auto, none, any or one of the tools')


def _read_schema(output_format: object) -> Mapping[str, Any] | None:
    match output_format:
        case None:
            return None
        case {"type": "json_schema", "schema": dict(schema)}:
            return schema
    raise Invalid('"output_config.format" must be json_schema with a schema')
