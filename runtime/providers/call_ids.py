"""Tool call ids, which recorders and small servers omit or repeat, and providers insist on."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import replace

from runtime.chat import Message, ToolCall


def fill(message: Message) -> Message:
    """A reply in which every call has an id of its own."""
    calls: dict[str, ToolCall] = {}
    for call in message.tool_calls:
        if not call.id or call.id in calls:
            call = replace(call, id=f"call_{secrets.token_hex(12)}")
        calls[call.id] = call
    return replace(message, tool_calls=tuple(calls.values()))


def pair(messages: Iterable[Message], accepted: re.Pattern[str]) -> tuple[Message, ...]:
    """A history in which every call has a distinct, accepted id and every result names its call."""
    paired = []
    used: set[str] = set()
    waiting: dict[str, ToolCall] = {}
    for message in messages:
        if message.tool_calls:
            waiting = {_claim(call.id, used, accepted): call for call in message.tool_calls}
            calls = tuple(replace(call, id=sent_id) for sent_id, call in waiting.items())
            message = replace(message, tool_calls=calls)
        elif message.role == "tool":
            if sent_id := _answered(message, waiting):
                del waiting[sent_id]
                message = replace(message, tool_call_id=sent_id, name=None)
            else:
                message = as_text(message)
        paired.append(message)
    return tuple(paired)


def as_text(message: Message) -> Message:
    """Calls and results told in words, for where a provider would refuse them as they are."""
    if message.role == "tool":
        label = "Tool error" if message.is_error else "Tool result"
        return Message("user", f"[{label}] {message.text}", attachments=message.attachments)
    if message.tool_calls:
        calls = [f"[Called {call.name}] {call.arguments}" for call in message.tool_calls]
        return Message(message.role, "\n".join([message.text, *calls]).strip())
    return message


def _claim(call_id: str, used: set[str], accepted: re.Pattern[str]) -> str:
    # Counted, not random: the same history must give the same bytes, or prompt caches miss.
    number = len(used)
    while call_id in used or not accepted.fullmatch(call_id):
        number += 1
        call_id = f"call{number:05}"
    used.add(call_id)
    return call_id


def _answered(result: Message, waiting: dict[str, ToolCall]) -> str | None:
    """The call with the result's id; among several, or with no id, the first of its name, or the first."""
    fitting = [key for key, call in waiting.items() if call.id == result.tool_call_id] or [
        key for key, call in waiting.items() if not (call.id and result.tool_call_id)
    ]
    named = [key for key in fitting if waiting[key].name == result.name]
    return next(iter(named or fitting), None)
