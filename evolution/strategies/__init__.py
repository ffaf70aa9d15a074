"""The strategies, by name. Each is imported only when it is chosen, and none needs Django."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from evolution.strategies.contract import Strategy
from runtime import plugins

BUILT_IN = {
    "reflect": "evolution.strategies.reflect:Reflect",
    "ratchet": "evolution.strategies.ratchet:Ratchet",
    "exemplar": "evolution.strategies.exemplar:Exemplar",
    "command": "evolution.strategies.command:Command",
}
_GROUP = plugins.Group("pawl.strategies", "strategy", BUILT_IN)


def names() -> list[str]:
    """Those of plugins too, none of which is imported for this."""
    return _GROUP.names()


def load(name: str, options: Mapping[str, Any] = {}) -> Strategy:
    own = {name: resolve_name(BUILT_IN[name])} if name in BUILT_IN else {}
    kind = plugins.kind_of(_GROUP, own, Strategy, name)
    return plugins.configured(kind, options, f"the {name} strategy")
