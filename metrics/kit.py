"""What ops work with, beside the outputs themselves."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from runtime.chat import ChatRequest, Reply
from runtime.sandbox import Options, Sandbox, find
from runtime.sandbox.contract import carry_on
from skills.files import Files
from skills.manifest import Manifest

REMEMBERED = 20_000

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


def _any_sandbox() -> Sandbox:
    return find(Options())


@dataclass(eq=False)
class Kit:
    """Serves one thread."""

    files: Files = field(default_factory=dict)
    """The workspace's files on main."""
    sandbox: Callable[[], Sandbox] = _any_sandbox
    connections: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The URLs of the databases that an admin named. An output can give a name, never an address."""
    ask: Callable[[ChatRequest], Reply] | None = None
    """The guarded call to a judge, if there is one."""
    judge: Sequence[str] = ()
    """All that decides which model that is."""
    guidance: Sequence[str] = ()
    """Labellers' reasons, which judges are shown."""
    manifest: Manifest = field(default_factory=Manifest)
    check: Callable[[], None] = carry_on
    """Called often. What it raises ends the work."""
    opened: ExitStack = field(default_factory=ExitStack, init=False, repr=False)
    _memo: OrderedDict[Hashable, Any] = field(default_factory=OrderedDict, init=False, repr=False)

    def once(self, compute: Callable[..., Value], *arguments: Hashable) -> Value:
        """`compute(*arguments)`, worked out once for all the ops that need it."""
        return self.each(compute, [arguments], lambda _: [compute(*arguments)])[0]

    def each(self, topic: Hashable, keys: Sequence[Key], compute: Callable[[list[Key]], list[Value]]) -> list[Value]:
        """The value of each key. Those not remembered under this topic are computed together."""
        known = {key: self._memo[topic, key] for key in keys if (topic, key) in self._memo}
        if missing := [key for key in dict.fromkeys(keys) if key not in known]:
            known.update(zip(missing, compute(missing), strict=True))
        for key, value in known.items():
            self._memo[topic, key] = value
            self._memo.move_to_end((topic, key))
        while len(self._memo) > REMEMBERED:
            self._memo.popitem(last=False)
        return [known[key] for key in keys]

    def close(self) -> None:
        self._memo.clear()
        self.opened.close()
