"""Strategies, by name. Each is imported only when it is chosen."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from evolution.strategies.contract import Strategy
from workspaces.errors import Invalid

BUILT_IN = {
    "reflect": "evolution.strategies.reflect:Reflect",
    "ratchet": "evolution.strategies.ratchet:Ratchet",
    "exemplar": "evolution.strategies.exemplar:Exemplar",
    "command": "evolution.strategies.command:Command",
}


def names() -> list[str]:
    return list(BUILT_IN)


def load(name: str, options: Mapping[str, Any]) -> Strategy:
    if name not in BUILT_IN:
        raise Invalid(f"There is no strategy {name!r}. Use one of {', '.join(names())}.")
    try:
        return resolve_name(BUILT_IN[name]).model_validate(options)
    except ValidationError as error:
        raise Invalid(str(error)) from None
