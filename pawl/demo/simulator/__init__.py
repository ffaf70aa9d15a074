"""A stand-in for a model. It follows the skill text that it is sent, by simple rules, and sometimes slips.

It keeps no plan between calls: each time it works out from the conversation what to do next, as a
model does. So an edit to a skill changes what it does, and Pawl treats it like any other endpoint.
"""

import hashlib
import json
import random
import threading
from collections import Counter

from pawl.demo.simulator import currency, expenses, judge, proposer, reports, terminal, tickets, triage
from pawl.demo.simulator.lineup import SOLVER, Model
from pawl.demo.simulator.scene import Scene
from runtime.chat import ChatRequest, Message, Reply, Usage
from traces.conversation import parse_arguments

SLIP_RATE = 0.04

_PLAYERS = {"get_issue": triage.play, "get_receipt": expenses.play, "get_rate": currency.play}
_REMEMBERED = 100_000


class Simulator:
    """The n-th time that it is sent a given request, a simulator with a given seed always answers alike."""

    def __init__(self, seed: int = 0, slip_rate: float = SLIP_RATE) -> None:
        self.seed, self.slip_rate = seed, slip_rate
        self._times_seen: Counter[bytes] = Counter()
        self._lock = threading.Lock()

    def __call__(self, request: ChatRequest, model: Model = SOLVER) -> Reply:
        dice = self._dice(request, model)
        message = _judgement(request, model, dice) or self._play(request, dice)
        usage = Usage(input=sum(map(_tokens, request.messages)), output=_tokens(message))
        return Reply(message, usage, "tool_calls" if message.tool_calls else "stop", simulated=True)

    def _play(self, request: ChatRequest, dice: random.Random) -> Message:
        play = next((_PLAYERS[tool.name] for tool in request.tools if tool.name in _PLAYERS), None)
        scene = Scene(request, dice.random() < self.slip_rate, dice)
        if play is None and terminal.find(request.tools):
            play = terminal.play
        if play is None and request.messages:
            play = next((player.play for player in (reports, tickets) if player.knows(scene)), None)
        return play(scene) if play else Message("assistant", "OK. I am a simulator, and know only the demo's agents.")

    def _dice(self, request: ChatRequest, model: Model) -> random.Random:
        digest = hashlib.sha256(repr((model.name, request.messages)).encode()).digest()
        if request.temperature == 0:  # As with a model, asking again changes nothing.
            return random.Random(f"{self.seed} {digest.hex()}")
        with self._lock:
            if len(self._times_seen) > _REMEMBERED:
                self._times_seen.clear()
            self._times_seen[digest] += 1
            return random.Random(f"{self.seed} {digest.hex()} {self._times_seen[digest]}")


def _judgement(request: ChatRequest, model: Model, dice: random.Random) -> Message | None:
    material = parse_arguments(request.messages[-1].text) if request.schema and request.messages else None
    if not request.schema or not isinstance(material, dict):
        return None
    title = str(request.schema.get("title"))
    found = judge.answer(title, material, dice, model.error_rate) or proposer.answer(title, material, dice)
    return Message("assistant", json.dumps(found, ensure_ascii=False)) if found else None


def _tokens(message: Message) -> int:
    return 4 + (len(message.text) + sum(len(call.name + call.arguments) for call in message.tool_calls)) // 4
