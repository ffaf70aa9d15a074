"""Turning what a command agent printed, and what the tool server saw, into one conversation."""

from collections import defaultdict, deque
from collections.abc import Sequence

from runtime import openai_form
from runtime.chat import Message
from traces.agents.task import AgentFailed
from traces.conversation import Call, after_results, before_answer, pair_calls, parse_arguments
from traces.matchers import identity
from traces.shell import placing
from traces.shell.calls import Command
from traces.tools import claims
from workspaces.errors import Invalid
from workspaces.text import parse_json


def read(printed: str, turns: Sequence[Message]) -> list[Message]:
    """The agent's own account: `{"messages": [...]}`, after any log lines, or else a final answer."""
    printed = printed.strip()
    for text in (printed, "{" + printed.rpartition("\n{")[2]):
        try:
            value = parse_json(text)
        except Invalid:
            continue
        if isinstance(value, dict) and "messages" in value:
            try:
                messages = openai_form.read_messages(value["messages"])
            except Invalid as error:
                raise AgentFailed(f"The agent printed messages that are not in OpenAI form: {error}.") from None
            return list(messages) if any(message.role == "user" for message in messages) else [*turns, *messages]
    return [*turns, Message("assistant", printed)]


def with_served(messages: Sequence[Message], served: Sequence[Call]) -> list[Message]:
    """The account, corrected by the tool server's: an agent can neither hide a call nor restate its result."""
    commands = [call for call in served if Command.of(call.tool, call.arguments)]
    tools = [call for call in served if not Command.of(call.tool, call.arguments)]
    return placing.with_commands(_with_tools(placing.without_commands(messages), tools), commands)


def _with_tools(messages: Sequence[Message], served: Sequence[Call]) -> list[Message]:
    messages = claims.under_served_names(messages, served)
    unclaimed: defaultdict[tuple[str, str], deque[int]] = defaultdict(deque)
    for index, call in enumerate(served):
        unclaimed[identity(call.tool, call.arguments)].append(index)

    slots = [[message] for message in messages]
    asking = (at for at, message in enumerate(messages) for _ in message.tool_calls)
    for (told, position), asked_at in zip(pair_calls(messages), asking, strict=True):
        if same := unclaimed.get(identity(told.name, parse_arguments(told.arguments))):
            result = served[same.popleft()].as_result(told.id)
            if position is None:
                slots[after_results(messages, asked_at) - 1].append(result)
            else:
                slots[position][0] = result
    corrected = [message for slot in slots for message in slot]

    left = sorted(index for indexes in unclaimed.values() for index in indexes)
    untold = [message for index in left for message in served[index].as_messages(f"served_{index + 1}")]
    place = before_answer(corrected)
    return [*corrected[:place], *untold, *corrected[place:]]
