"""A stand-in for a model. It follows the skill text that it is sent, by simple rules, and sometimes slips.

It keeps no plan between calls: each time it works out from the conversation what to do next, as a
model does. So an edit to a skill changes what it does, and Pawl treats it like any other endpoint.
"""

import hashlib
import random
import threading
from collections import Counter

from pawl.demo.simulator import triage
from pawl.demo.simulator.scene import Scene
from runtime.chat import ChatRequest, Message, Reply, Usage

SLIP_RATE = 0.04

_PLAYERS = {"get_issue": triage.play}
_REMEMBERED = 100_000


class Simulator:
    """The n-th time that it is sent a given request, a simulator with a given seed always answers alike."""

    def __init__(self, seed: int = 0, slip_rate: float = SLIP_RATE) -> None:
        self.seed, self.slip_rate = seed, slip_rate
        self._times_seen: Counter[bytes] = Counter()
        self._lock = threading.Lock()

    def __call__(self, request: ChatRequest) -> Reply:
        scene = Scene(request, slips=self._dice(request).random() < self.slip_rate)
        play = next((_PLAYERS[tool.name] for tool in request.tools if tool.name in _PLAYERS), None)
        message = (
            play(scene)
            if play
            else Message("assistant", "OK. I am a simulator, and know only the demo's agents.")
        )
        usage = Usage(input=sum(map(_tokens, request.messages)), output=_tokens(message))
        return Reply(message, usage, "tool_calls" if message.tool_calls else "stop", simulated=True)

    def _dice(self, request: ChatRequest) -> random.Random:
        digest = hashlib.sha256(repr(request.messages).encode()).digest()
        with self._lock:
            if len(self._times_seen) > _REMEMBERED:
                self._times_seen.clear()
            self._times_seen[digest] += 1
            return random.Random(f"{self.seed} {digest.hex()} {self._times_seen[digest]}")


def _tokens(message: Message) -> int:
    return 4 + (len(message.text) + sum(len(call.name + call.arguments) for call in message.tool_calls)) // 4
