"""Serving a golden's recorded tool results again. Only a read marked live reaches a real tool."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from skills.manifest import Manifest
from traces.conversation import Call
from traces.effects import is_write, was_rejected
from traces.matchers import Matcher, identity

REFUSAL = "Error: this call was not carried out. It would change something, and the recording has no such call."
MISS = "Error: the recording holds no result for this call."

LiveRead = Callable[[str, Any], str]


class Player:
    """Plays one cassette for one rollout, and remembers what it was asked."""

    def __init__(
        self,
        cassette: Iterable[Call],
        manifest: Manifest,
        matchers: Sequence[Matcher] = (),
        live: LiveRead | None = None,
    ) -> None:
        self.served: list[Call] = []
        self._manifest = manifest
        self._matchers = matchers
        self._live = live
        self._lock = threading.Lock()
        self._recorded: defaultdict[tuple[str, str], deque[Call]] = defaultdict(deque)
        for call in cassette:
            self._recorded[identity(call.tool, call.arguments, matchers)].append(call)

    def call(self, tool: str, arguments: Any) -> Call:
        key = identity(tool, arguments, self._matchers)
        asked = Call(tool, arguments)
        is_live = tool in self._manifest.live and not is_write(asked, self._manifest)
        fresh = replace(asked, result=self._live(tool, arguments)) if self._live and is_live else None
        with self._lock:
            # A written case may give a result with no arguments, which serves for any.
            results = self._recorded.get(key) or self._recorded.get(identity(tool, None))
            call = fresh or self._answer(asked, results)
            self.served.append(call)
        return call

    def _answer(self, asked: Call, results: deque[Call] | None) -> Call:
        writes = is_write(asked, self._manifest)
        if not results:
            if writes:
                return replace(asked, result=REFUSAL, is_error=True, unserved="refused")
            return replace(asked, result=MISS, is_error=True, unserved="missed")
        # Results come in their recorded order. The last may be had again, unless it changed something:
        # a second refund is not the first one over again.
        recorded = results[0]
        if len(results) > 1 or (writes and not was_rejected(recorded, self._manifest)):
            results.popleft()
        return replace(recorded, arguments=asked.arguments, result=recorded.result or "")
