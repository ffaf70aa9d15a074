"""Token counts. A server that reports none must not look free, or a budget would never stop it."""

import json
import math
from collections.abc import Iterable
from dataclasses import replace

from runtime.chat import ChatRequest, Message, Reply, Usage

_BYTES_A_TOKEN = 4
_TOKENS_A_MESSAGE = 4
_TOKENS_AN_ATTACHMENT = 1000
_IMPLAUSIBLE = 10**9


def count(report: object, *path: str) -> int:
    """The number at `path` in a server's report; zero if it is missing or nonsense."""
    for key in path:
        report = report.get(key) if isinstance(report, dict) else None
    return int(report) if isinstance(report, int | float) and 0 < report < _IMPLAUSIBLE else 0


def or_estimate(request: ChatRequest, reply: Reply) -> Usage:
    usage = reply.usage
    if not usage.input + usage.cache_read + usage.cache_write:
        tools = [tool.name + tool.description + json.dumps(dict(tool.parameters)) for tool in request.tools]
        usage = replace(usage, input=_tokens(tools) + sum(map(_message_tokens, request.messages)))
    if not usage.output and (reply.message.content or reply.message.tool_calls):
        usage = replace(usage, output=_message_tokens(reply.message))
    return usage


def _message_tokens(message: Message) -> int:
    texts = [message.text, *(call.name + call.arguments for call in message.tool_calls)]
    return _TOKENS_A_MESSAGE + _tokens(texts) + _TOKENS_AN_ATTACHMENT * len(message.attachments)


def _tokens(texts: Iterable[str]) -> int:
    return math.ceil(sum(len(text.encode(errors="replace")) for text in texts) / _BYTES_A_TOKEN)
