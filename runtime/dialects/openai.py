"""Chat Completions, as a server speaks it."""

import json
import secrets
import time
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from runtime import openai_form
from runtime.chat import SIMULATOR_FINGERPRINT, ChatRequest, Reply, ToolSpec
from runtime.dialects.fields import Fields
from workspaces.errors import Invalid

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class _Request(Fields):
    tool_choice: Any = None
    response_format: Any = None
    functions: Any = None
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | list[str] | None = None
    seed: int | None = None
    n: Literal[1] | None = None


def read_request(body: object) -> ChatRequest:
    fields = _Request.read(body)
    if fields.functions:
        raise Invalid('"functions" is not supported: use "tools"')
    messages = openai_form.read_messages(fields.messages)
    if not all(_is_inline(part) for message in messages for part in message.attachments):
        raise Invalid("an attachment must be an image or a file, given as a data: URL")
    tools = openai_form.read_tools(fields.tools or [])
    choice, forced = _read_choice(fields.tool_choice, tools)
    return ChatRequest(
        messages=messages,
        tools=tools,
        tool_choice=choice,
        forced_tool=forced,
        schema=_read_schema(fields.response_format),
        max_tokens=fields.max_completion_tokens or fields.max_tokens,
        temperature=fields.temperature,
        top_p=fields.top_p,
        stop=(fields.stop,) if isinstance(fields.stop, str) else tuple(fields.stop or ()),
        seed=fields.seed,
    )


def write_reply(reply: Reply, model: str) -> dict[str, Any]:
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


def write_stream(reply: Reply, model: str) -> bytes:
    head = write_reply(reply, model)
    head["object"] = "chat.completion.chunk"
    (choice,), usage = head.pop("choices"), head.pop("usage")
    # Each call goes whole, with its own index and id, since some clients route by one and some by the other.
    calls = [{"index": index, **call} for index, call in enumerate(choice["message"].pop("tool_calls", ()))]
    deltas = [choice["message"], *({"tool_calls": [call]} for call in calls)]
    chunks = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    # Usage rides on the last choice: a chunk with none breaks clients that did not ask for one.
    last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    chunks.append(head | {"choices": [last], "usage": usage})
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode()


def write_error(status: int, message: str) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _is_inline(part: Mapping[str, Any]) -> bool:
    """A provider would fetch a link, which would give a sandboxed agent a way out."""
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return url.startswith("data:")
        case {"type": "file", "file": {"file_data": str(url)}}:
            return url.startswith("data:")
    return False


def _read_choice(choice: Any, tools: tuple[ToolSpec, ...]) -> tuple[Literal["auto", "none", "required"], str | None]:
    match choice:
        case None | "auto" | "none" | "required":
            return choice or "auto", None
        case {"function": {"name": str(name)}} if any(tool.name == name for tool in tools):
            return "auto", name
    raise Invalid('"tool_choice" must be auto, none, required or one of the tools')


def _read_schema(response_format: object) -> Mapping[str, Any] | None:
    match response_format:
        case None | {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "object"}
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return schema
    raise Invalid('"response_format" must be text, json_object, or json_schema with a schema')
