"""A whole request as one prompt, and a program's text as a reply."""

import json
from dataclasses import replace
from typing import Any

from runtime import openai_form, usage
from runtime.chat import ChatRequest, Message, Reply, ToolCall, Usage
from runtime.providers import call_ids, structured
from runtime.providers.errors import ProviderError

_NO_SYSTEM_PROMPT = "You are a helpful assistant."
_PREFACE = "This is a conversation, as JSON. Write the assistant's next message, and nothing else.\n"
_TOOLS = "You cannot run these tools yourself. To call some, list them under tool_calls, and wait for their results:\n"


def write(request: ChatRequest) -> tuple[str, str]:
    """The system prompt, and the prompt."""
    if any(message.attachments for message in request.messages):
        raise ProviderError("A program that serves as a model takes no attachments", "rejected")
    system = [message.text for message in request.messages if message.role == "system"]
    if _has_tools(request):
        system.append(_TOOLS + json.dumps(openai_form.write_tools(request.tools), ensure_ascii=False))
    if schema := _move(request) if _has_tools(request) else request.schema:
        system.append(structured.INSTRUCTION + structured.Shape(schema).text)
    spoken = openai_form.write_messages([message for message in request.messages if message.role != "system"])
    # These programs take a leading / for a command, and @ for a file to attach.
    prompt = _PREFACE + json.dumps(spoken, ensure_ascii=False).replace("@", "\\u0040")
    return "\n\n".join(filter(None, system)) or _NO_SYSTEM_PROMPT, prompt


def read(request: ChatRequest, text: str, used: Usage) -> Reply:
    reply = Reply(Message("assistant", text), used)
    reply = replace(reply, usage=usage.or_estimate(request, reply))
    if _has_tools(request):
        move = structured.Shape(_move(request)).read(request, reply).data
        calls = tuple(ToolCall("", call["name"], json.dumps(call["arguments"])) for call in move["tool_calls"])
        said = move["content"] if isinstance(move["content"], str | None) else json.dumps(move["content"])
        message = call_ids.fill(Message("assistant", said or None, calls))
        reply = replace(reply, message=message, finish="tool_calls" if calls else "stop")
    return structured.Shape(request.schema).read(request, reply) if request.schema is not None else reply


def _has_tools(request: ChatRequest) -> bool:
    return bool(request.tools) and request.tool_choice != "none"


def _move(request: ChatRequest) -> dict[str, Any]:
    """The schema of a reply that may call the request's tools."""
    names = [request.forced_tool] if request.forced_tool else [tool.name for tool in request.tools]
    call = _object(name={"enum": names}, arguments={"type": "object"})
    least = int(bool(request.forced_tool) or request.tool_choice == "required")
    content = {"anyOf": [request.schema or {"type": "string"}, {"type": "null"}]}
    return _object(content=content, tool_calls={"type": "array", "items": call, "minItems": least})


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}
