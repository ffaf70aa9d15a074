"""Reading a conversation: what the user said, what the agent answered, and which tools it called."""

import json
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from runtime.chat import Message, ToolCall
from workspaces.errors import Invalid
from workspaces.text import parse_json

READ_SKILL = "pawl_read_skill"
"""The built-in agent's own tool. It reads the commit under test, so it is no call to the world."""

Unserved = Literal["refused", "missed"]
"""Why a cassette had no result: it refused a write that was never recorded, or lacked a read."""


@dataclass(frozen=True)
class Call:
    """A tool call together with what came of it."""

    tool: str
    arguments: Any
    """The parsed arguments, or their text if it is not JSON."""
    result: str | None = None
    is_error: bool = False
    unserved: Unserved | None = None
    mcp: Mapping[str, Any] | None = None
    """MCP's content blocks and structured content, where the text alone does not give them."""

    def as_result(self, call_id: str) -> Message:
        extra = {key: value for key, value in (("cassette", self.unserved), ("mcp", self.mcp)) if value}
        return Message(
            "tool", self.result or "", tool_call_id=call_id, name=self.tool, is_error=self.is_error, extra=extra
        )

    def as_messages(self, call_id: str) -> list[Message]:
        """The call and its result, for a conversation that does not tell of them."""
        text = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments, ensure_ascii=False)
        return [Message("assistant", tool_calls=(ToolCall(call_id, self.tool, text),)), self.as_result(call_id)]


def parse_arguments(text: str) -> Any:
    try:
        return parse_json(text.strip() or "{}")
    except Invalid:
        return text


def pair_calls(messages: Sequence[Message]) -> list[tuple[ToolCall, int | None]]:
    """Each tool call, with the position of the message that answers it.

    Ids repeat in real traces, and are sometimes missing. So a result answers the first open call with
    its id in the latest message that used the id, or failing that, the first open call of the latest batch.
    """
    calls: list[ToolCall] = []
    answers: dict[int, int] = {}
    by_id: dict[str, deque[int]] = {}
    batch: deque[int] = deque()
    for position, message in enumerate(messages):
        if message.tool_calls:
            batch = deque(range(len(calls), len(calls) + len(message.tool_calls)))
            calls += message.tool_calls
            by_id |= {call.id: deque() for call in message.tool_calls}
            for index in batch:
                by_id[calls[index].id].append(index)
        elif message.role == "tool":
            waiting = by_id.get(message.tool_call_id, batch) if message.tool_call_id else batch
            while waiting and waiting[0] in answers:
                waiting.popleft()
            if waiting:
                answers[waiting.popleft()] = position
    return [(call, answers.get(index)) for index, call in enumerate(calls)]


def after_results(messages: Sequence[Message], position: int) -> int:
    """The position just past the tool results that follow the message at `position`."""
    position += 1
    while position < len(messages) and messages[position].role == "tool":
        position += 1
    return position


def before_answer(messages: Sequence[Message]) -> int:
    """The position of the agent's closing answer, or the end if there is none."""
    return len(messages) - (bool(messages) and messages[-1].role == "assistant" and not messages[-1].tool_calls)


def calls_in(messages: Sequence[Message]) -> list[Call]:
    return [
        call_of(call, None if position is None else messages[position])
        for call, position in pair_calls(messages)
        if call.name != READ_SKILL
    ]


def skills_read(messages: Sequence[Message]) -> set[str]:
    """The names of the skills that the built-in agent fetched by itself."""
    asked = (call.arguments for message in messages for call in message.tool_calls if call.name == READ_SKILL)
    return {str(value.get("name")) for value in map(parse_arguments, asked) if isinstance(value, dict)}


def user_turns(messages: Sequence[Message]) -> list[Message]:
    """The user's turns, less any at the end that the agent never answered."""
    last = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=0)
    return [message for message in messages[:last] if message.role == "user"]


def replies(messages: Sequence[Message]) -> list[str]:
    """The last thing that the agent said before each user turn, and at the end."""
    said: list[str] = []
    answering = False
    for message in messages:
        if message.role == "user":
            answering = False
        elif message.role == "assistant" and message.text.strip():
            if answering:
                said.pop()
            said.append(message.text.strip())
            answering = True
    return said


def answer(messages: Sequence[Message]) -> str:
    return (replies(messages) or [""])[-1]


def call_of(call: ToolCall, result: Message | None) -> Call:
    arguments = parse_arguments(call.arguments)
    if result is None:
        return Call(call.name, arguments)
    mark, mcp = result.extra.get("cassette"), result.extra.get("mcp")
    unserved = mark if mark in ("refused", "missed") else None
    return Call(call.name, arguments, result.text, result.is_error, unserved, mcp if isinstance(mcp, dict) else None)
