"""How much of a recording the built-in agent can reuse, because an edit cannot have influenced it."""

from collections.abc import Collection, Sequence

from runtime.chat import Message
from skills.contents import Contents
from traces.agents.briefing import brief, read_skill
from traces.conversation import READ_SKILL, parse_arguments


def fork_point(recorded: Sequence[Message], old: Contents, new: Contents, live: Collection[str] = ()) -> int:
    """The number of the agent's recorded messages that come before the first one the edit can influence.

    Up to there both commits send the model the same requests, so the recorded replies are as good a
    sample of the one as of the other. If the edit never comes into play, nothing is reused: such a
    golden is only replayed to catch what this reasoning misses.
    """
    if old.toolbox.tools != new.toolbox.tools:
        return 0
    spoken = [message for message in recorded if message.role != "system"]
    turns: list[Message] = []
    reusable, blocked = 0, False
    for before, message in zip([None, *spoken], spoken, strict=False):
        # The agent's loop can only retrace strict turn-taking, and a live read must be made afresh.
        blocked = blocked or not _follows(before, message)
        if message.role == "user":
            turns.append(message)
            if brief(old, turns) != brief(new, turns):
                return reusable
        elif message.role == "assistant":
            reads = [parse_arguments(call.arguments) for call in message.tool_calls if call.name == READ_SKILL]
            # The call itself is reused; what it returns comes from the commit under test.
            reusable += not blocked
            if any(read_skill(old, arguments) != read_skill(new, arguments) for arguments in reads):
                return reusable
            blocked = blocked or any(call.name in live for call in message.tool_calls)
    return 0


def _follows(before: Message | None, message: Message) -> bool:
    if before is None or (before.role == "assistant" and not before.tool_calls):
        return message.role == "user"
    if before.role == "assistant":
        return message.role == "tool"
    return message.role == "assistant" or before.role == message.role == "tool"
