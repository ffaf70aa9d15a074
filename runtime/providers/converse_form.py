"""Requests and replies in the form of Bedrock's Converse, whose turns follow Anthropic's rules."""

import base64
import hashlib
import json
from typing import Any

from runtime import anthropic_form
from runtime.anthropic_form import Block
from runtime.chat import ChatRequest, Finish, Message, Reply, ToolCall, Usage
from runtime.providers import call_ids
from runtime.providers.errors import ProviderError
from runtime.usage import count
from workspaces.errors import Invalid

_CUT_SHORT: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "filtered",
    "content_filtered": "filtered",
}


def write_request(model: str, request: ChatRequest, refused: frozenset[str]) -> dict[str, Any]:
    # Converse cannot forbid the tools it is given, and refuses past calls unless it is given some.
    offers_tools = bool(request.tools) and request.tool_choice != "none"
    messages = request.messages if offers_tools else tuple(map(call_ids.as_text, request.messages))
    settings = {
        "maxTokens": request.max_tokens,
        "temperature": request.temperature and min(request.temperature, 1),
        "topP": request.top_p,
        "stopSequences": list(request.stop) or None,
    }
    body: dict[str, Any] = {
        "modelId": model,
        "messages": [
            {"role": turn["role"], "content": [_write_block(block, model) for block in turn["content"]]}
            for turn in anthropic_form.write_turns(messages)
        ],
        "inferenceConfig": {key: value for key, value in settings.items() if value is not None},
    }
    if system := anthropic_form.write_system(messages):
        body["system"] = [{"text": system}]
    if offers_tools:
        body["toolConfig"] = _write_tools(request)
    if request.schema is not None:
        structure = {"jsonSchema": {"name": "reply", "schema": json.dumps(dict(request.schema))}}
        body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
    return body


def read_reply(body: Any) -> Reply:
    match body:
        case {"output": {"message": {"content": list(blocks)}}} if blocks or body.get("stopReason"):
            reason = str(body.get("stopReason"))
        case _:
            raise Invalid("it has no message")
    keys = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    usage = Usage(*(count(body, "usage", key) for key in keys))
    if reason.startswith("malformed"):
        raise ProviderError(f"The model did not finish its reply: {reason}", usage=usage)
    texts, calls = [], []
    for block in blocks:
        match block:
            case {"text": str(text)}:
                texts.append(text)
            case {"toolUse": {"name": str(name)} as call}:
                arguments = json.dumps(call.get("input") or {}, ensure_ascii=False)
                calls.append(ToolCall(str(call.get("toolUseId") or ""), name, arguments))
            case {"reasoningContent": _}:
                pass
            case _:
                raise Invalid("it has a block that is neither text nor a tool call")
    message = Message("assistant", "\n".join(texts) if texts else None, tuple(calls))
    return Reply(message, usage, _CUT_SHORT.get(reason, "tool_calls" if calls else "stop"))


def _write_tools(request: ChatRequest) -> dict[str, Any]:
    specs = [
        {"name": tool["name"], "description": tool["description"], "inputSchema": {"json": tool["input_schema"]}}
        for tool in anthropic_form.write_tools(request.tools)
    ]
    config: dict[str, Any] = {"tools": [{"toolSpec": spec} for spec in specs]}
    if request.forced_tool:
        config["toolChoice"] = {"tool": {"name": request.forced_tool}}
    elif request.tool_choice == "required":
        config["toolChoice"] = {"any": {}}
    return config


def _write_block(block: Block, model: str) -> Block:
    match block:
        case {"type": "text"}:
            return {"text": block["text"]}
        case {"type": "tool_use"}:
            return {"toolUse": {"toolUseId": block["id"], "name": block["name"], "input": block["input"]}}
        case {"type": "tool_result"}:
            content = [_write_block(part, model) for part in block["content"]]
            result = {"toolUseId": block["tool_use_id"], "content": content}
            if block.get("is_error") and ("claude" in model or "nova" in model):  # No others take a status.
                result["status"] = "error"
            return {"toolResult": result}
        case {"source": {"media_type": media_type, "data": data}}:
            try:
                raw = base64.b64decode(data)
            except ValueError:
                raise Invalid("an attachment is not valid base64") from None
            attachment = {"format": media_type.rpartition("/")[2], "source": {"bytes": raw}}
            if block["type"] == "document":
                attachment["name"] = f"document-{hashlib.sha256(raw).hexdigest()[:8]}"
            return {block["type"]: attachment}
    raise Invalid("Bedrock takes attachments as data, not as links")
