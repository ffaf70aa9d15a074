"""The packs: for each sort of output, the kinds of op and those that a metric starts with."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from metrics.ops import Pack, Spec
from runtime import plugins
from workspaces.errors import Invalid

NAMES = ("code", "sql", "report", "trace")
_GROUP = plugins.Group("pawl.packs", "pack", NAMES)


def names() -> list[str]:
    """Those of plugins too, none of which is imported for this."""
    return _GROUP.names()


def load(name: str) -> Pack:
    if (pack := _GROUP.plugin(name)) is None:
        return import_module(f"{__name__}.{name}").PACK
    if lack := _lack(name, pack):
        raise _GROUP.incomplete(name, lack)
    return pack


def kinds_of(pack: Pack) -> dict[str, type[Spec]]:
    return {kind.model_fields["kind"].default: kind for kind in pack.kinds}


def read_spec(pack: Pack, data: Mapping[str, Any]) -> Spec:
    kinds = kinds_of(pack)
    given = data.get("kind") if isinstance(data, Mapping) else None
    if not isinstance(given, str) or given not in kinds:
        raise Invalid(f'An op of the {pack.name} pack needs a "kind", one of {", ".join(kinds)}; not {given!r:.60}.')
    try:
        return kinds[given].model_validate(dict(data))
    except ValidationError as error:
        first = error.errors()[0]
        problem = re.sub(r"^(Value error,|Input|Tuple|String) | after validation", "", first["msg"])
        if first["type"] == "extra_forbidden":
            problem = f"is not one of its fields ({', '.join(kinds[given].model_fields)})"
        field = f"{first['loc'][0]!s:.60} " if first["loc"] else ""
        raise Invalid(f"In this {given} op, {field}{problem[0].lower()}{problem[1:]}.") from None


def _lack(name: str, pack: Any) -> str:
    if not isinstance(pack, Pack):
        return "is not a metrics.ops.Pack"
    if pack.name != name:
        return f"calls itself {pack.name}"
    for kind in pack.kinds:
        if not (isinstance(kind, type) and issubclass(kind, Spec)) or kind.model_fields["kind"].is_required():
            return f"lists {kind!r:.60}, which is not a Spec with a `kind` of its own"
        if kind.examine is Spec.examine or kind.__str__ is Spec.__str__:
            return f"lists {kind.__name__}, which needs both examine and __str__"
    if any(type(spec) not in pack.kinds for spec in [pack.root, *pack.seeds]):
        return "has a root or a seed that is not of its kinds"
    return ""
