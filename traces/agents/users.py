"""Who speaks for the user in a replay: the recording, or a model that knows it."""

import json
from collections.abc import Callable, Sequence
from importlib.resources import files

from runtime.chat import ChatRequest, Message, Reply
from traces import conversation

User = Callable[[Sequence[Message]], Message | None]
"""Given the conversation so far, the user's next turn, or None if they are done."""

OWN_TURNS = 4
"""How many turns a model may add to the recorded ones."""

_MOVE = {
    "title": "user_turn",
    "type": "object",
    "properties": {"move": {"type": "string", "enum": ["recorded", "own", "stop"]}, "message": {"type": "string"}},
    "required": ["move", "message"],
    "additionalProperties": False,
}


def reciting(turns: Sequence[Message]) -> User:
    """Says the recorded turns in order, whatever the agent says."""
    waiting = iter(turns)
    return lambda _: next(waiting, None)


class Improvising:
    """Says the recorded turns while the agent keeps to the recording, and asks a model when it does not."""

    def __init__(self, recorded: Sequence[Message], complete: Callable[[ChatRequest], Reply]) -> None:
        self._recorded, self._complete = recorded, complete
        self._turns = conversation.user_turns(recorded)
        self._replies = conversation.replies(recorded)
        self._recited = self._improvised = 0

    def __call__(self, history: Sequence[Message]) -> Message | None:
        upcoming = self._turns[self._recited] if self._recited < len(self._turns) else None
        said = conversation.answer(history)
        as_recorded = not history or [said] == self._replies[self._recited - 1 : self._recited]
        # With no turn left to fit, only a question is worth a model call.
        if not as_recorded and self._improvised < OWN_TURNS and (upcoming or "?" in said):
            move = self._ask(history, upcoming)
            if move["move"] == "stop":
                return None
            if move["move"] == "own" and move["message"].strip():
                self._improvised += 1
                return Message("user", move["message"])
        self._recited += 1
        return upcoming

    def _ask(self, history: Sequence[Message], upcoming: Message | None) -> dict[str, str]:
        scene = {
            "recorded": _spoken(self._recorded),
            "now": _spoken(history),
            "next_recorded_turn": upcoming and upcoming.text,
        }
        prompt = files("traces.agents").joinpath("prompts/user.txt").read_text(encoding="utf-8")
        messages = (Message("system", prompt), Message("user", json.dumps(scene, ensure_ascii=False)))
        return dict(self._complete(ChatRequest(messages, schema=_MOVE)).data)


def _spoken(messages: Sequence[Message]) -> list[dict[str, str]]:
    spoken = (message for message in messages if message.role in ("user", "assistant") and message.text)
    return [{"user" if message.role == "user" else "agent": message.text} for message in spoken]
