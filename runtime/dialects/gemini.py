"""Gemini's generateContent, as a server speaks it. The model, and whether to stream, are in the path."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field
from pydantic.alias_generators import to_camel

from runtime import anthropic_form, openai_form
from runtime.chat import ChatRequest, Message, Reply, Speaker, ToolCall, ToolSpec, Usage
from runtime.dialects import events
from runtime.dialects.fields import Body, Choice, Fields, objects, require_inline, with_tools
from runtime.usage import count
from workspaces.errors import Invalid

_FINISHES = {"length": "MAX_TOKENS", "filtered": "SAFETY"}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


class _Config(Fields):
    max_tokens: int | None = Field(None, ge=1, alias="maxOutputTokens")
    top_p: float | None = Field(None, ge=0, le=1, alias="topP")
    stop: list[str] | None = Field(None, alias="stopSequences")
    seed: int | None = None


def read_conversation(body: Body) -> ChatRequest:
    body = _object(body)
    messages = _read_content(body["systemInstruction"], "system") if body.get("systemInstruction") else []
    for content in objects(body.get("contents")):
        messages += _read_content(content, "assistant" if content.get("role") == "model" else "user")
    tools = [
        {**each, "parameters": each.get("parametersJsonSchema") or _json_schema(each.get("parameters"))}
        for each in map(_object, _declarations(body))
    ]
    return ChatRequest(tuple(messages), openai_form.read_tools(tools))


def read_request(body: object) -> ChatRequest:
    body = _object(body)
    if not objects(body.get("contents")):
        raise Invalid('"contents" must be a list of turns')
    request, config = read_conversation(body), _object(body.get("generationConfig"))
    require_inline(request.messages)
    fields = _Config.read(config)
    choice, forced = _read_choice(_object(_object(body.get("toolConfig")).get("functionCallingConfig")), request.tools)
    schema = config.get("responseJsonSchema") or _json_schema(config.get("responseSchema"))
    return replace(
        request,
        tool_choice=choice,
        forced_tool=forced,
        schema=schema if isinstance(schema, dict) else None,
        max_tokens=fields.max_tokens,
        temperature=fields.temperature,
        top_p=fields.top_p,
        stop=tuple(fields.stop or ()),
        seed=fields.seed,
    )


def confine(body: Body) -> Body:
    declared = _declarations(body)
    return with_tools(
        _object(body), [{"functionDeclarations": declared}] if declared else [], without=["cachedContent"]
    )


def read_reply(body: Body) -> Reply:
    if not (candidates := objects(body.get("candidates"))):
        raise Invalid("it has no candidates")
    message = _read_content(candidates[0].get("content"), "assistant")[-1]
    report = body.get("usageMetadata")
    cached = count(report, "cachedContentTokenCount")
    output = count(report, "candidatesTokenCount") + count(report, "thoughtsTokenCount")
    return Reply(message, Usage(max(count(report, "promptTokenCount") - cached, 0), output, cached))


def join_stream(chunks: Sequence[Any]) -> Body:
    candidates = [each for chunk in objects(chunks) for each in objects(chunk.get("candidates"))[:1]]
    if not any(each.get("finishReason") for each in candidates):
        raise Invalid("the stream ended early")
    parts = [part for each in candidates for part in objects(_object(each.get("content")).get("parts"))]
    return objects(chunks)[-1] | {"candidates": [{"content": {"parts": parts}}]}


def write_reply(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> Body:
    message, usage = reply.message, reply.usage
    parts: list[Body] = [{"text": message.text}] if message.text or not message.tool_calls else []
    for call in message.tool_calls:
        arguments = anthropic_form.write_input(call.arguments)
        parts.append({"functionCall": {"id": call.id, "name": call.name, "args": arguments}})
    finish = _FINISHES.get(reply.finish, "STOP")
    return {
        "responseId": secrets.token_hex(12),
        "modelVersion": model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "usageMetadata": {
            "promptTokenCount": usage.total - usage.output,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.total,
        },
    }


def write_stream(reply: Reply, model: str, asked: Mapping[str, Any] = {}) -> bytes:
    return events.write([write_reply(reply, model)])


def write_error(status: int, message: str) -> Body:
    return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "UNKNOWN")}}


def _object(value: object) -> Body:
    """The API takes a key in snake case as well."""
    if not isinstance(value, dict):
        return {}
    return {to_camel(key) if "_" in key else key: item for key, item in value.items() if item is not None}


def _declarations(body: Body) -> list[Body]:
    return [each for tool in objects(body.get("tools")) for each in objects(_object(tool).get("functionDeclarations"))]


def _read_content(content: object, role: Speaker) -> list[Message]:
    """One message for each tool result, then one for whatever else the turn holds."""
    results, texts, calls, attachments = [], [], [], []
    for part in map(_object, objects(_object(content).get("parts"))):
        match part:
            case {"text": str(text)} if not part.get("thought"):
                texts.append(text)
            case {"functionCall": {"name": str(name)} as call}:
                arguments = json.dumps(call.get("args") or {}, ensure_ascii=False)
                calls.append(ToolCall(str(call.get("id") or ""), name, arguments))
            case {"functionResponse": dict(result)}:
                results.append(_read_result(result))
            case {"inlineData": {"data": str(data)} as inline}:
                kind = str(_object(inline).get("mimeType"))
                attachments.append(openai_form.attachment(f"data:{kind};base64,{data}", is_image="image/" in kind))
            case {"fileData": link}:
                attachments.append({"type": "file", "file": {"link": link}})
    if results and not texts and not attachments:
        return results
    # A model's parts are the pieces of one streamed text.
    said = ("" if role == "assistant" else "\n").join(texts) if texts else None
    return [*results, Message(role, said, tuple(calls), attachments=tuple(attachments))]


def _read_result(result: Body) -> Message:
    response = result.get("response")
    match response:
        case {"output": str(text), **rest} | {"error": str(text), **rest} if not rest:
            pass
        case _:
            text = json.dumps(response, ensure_ascii=False)
    call_id, name = (str(result[key]) if result.get(key) else None for key in ("id", "name"))
    return Message("tool", text, tool_call_id=call_id, name=name, is_error=bool(_object(response).get("error")))


def _read_choice(config: Body, tools: tuple[ToolSpec, ...]) -> Choice:
    match config:
        case {"mode": "NONE"}:
            return "none", None
        case {"mode": "ANY", "allowedFunctionNames": [str(name)]} if any(tool.name == name for tool in tools):
            return "auto", name
        case {"mode": "ANY"}:
            return "required", None
    return "auto", None


def _json_schema(schema: Any) -> Any:
    """Gemini's own schemas name their types in capitals."""
    if isinstance(schema, dict):
        return {
            key: value.lower() if key == "type" and isinstance(value, str) else _json_schema(value)
            for key, value in schema.items()
        }
    return list(map(_json_schema, schema)) if isinstance(schema, list) else schema
