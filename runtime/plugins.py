"""What other packages add by entry point. None is imported until someone names it."""

import inspect
import re
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from workspaces.errors import Invalid
from workspaces.text import one_line

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Group:
    """One group of entry points, beside the names that Pawl has itself."""

    name: str
    noun: str
    built_in: Collection[str]

    def names(self) -> list[str]:
        return [*self.built_in, *sorted({point.name for point in self._points()} - set(self.built_in))]

    def plugin(self, name: str) -> Any:
        """What the entry point of this name refers to, or None for a built-in name."""
        claims = [point for point in self._points() if point.name == name]
        owners = " and ".join(sorted(point.dist.name if point.dist else point.value for point in claims))
        if name in self.built_in:
            if claims:
                raise Invalid(f"The {self.noun} {name} is built in, and {owners} claims it too. Rename or remove that.")
            return None
        if not claims:
            raise Invalid(f"There is no {self.noun} {name!r:.60}. Choose one of {', '.join(self.names())}.")
        if len(claims) > 1:
            raise Invalid(f"The {self.noun} {name} is claimed by {owners}. Rename it in one, or remove one.")
        try:
            found = claims[0].load()
        except (Exception, SystemExit) as error:
            cause = one_line(f"{type(error).__name__}: {error}", 300)
            raise Invalid(f"The {self.noun} {name}, from {owners}, cannot be imported: {cause}") from error
        if found is None:
            raise self.incomplete(name, "is None")
        return found

    def incomplete(self, name: str, predicate: str) -> Invalid:
        return Invalid(f"The {self.noun} {name} is incomplete: it {predicate}. Mend its package, or choose another.")

    def _points(self) -> tuple[EntryPoint, ...]:
        folders = (folder for folder in map(Path, sys.path) if folder.exists())
        return _scan(self.name, tuple((folder, folder.stat().st_mtime_ns) for folder in folders))


def kind_of(group: Group, built_in: Mapping[str, type[Model]], base: type[Model], name: str) -> type[Model]:
    """For a group whose members are subclasses of `base`."""
    kind = group.plugin(name) or built_in[name]
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise group.incomplete(name, f"is not a subclass of {base.__module__}.{base.__name__}")
    if inspect.isabstract(kind):
        raise group.incomplete(name, f"lacks {' and '.join(sorted(kind.__abstractmethods__))}")
    return kind


def configured(kind: type[Model], options: Mapping[str, Any], title: str) -> Model:
    """An instance with these options, which may all be text. `title` is like "the exact scorer"."""
    try:
        return kind.model_validate(dict(options))
    except ValidationError as error:
        first = error.errors()[0]
    option = f"{first['loc'][0]!s:.60}" if first["loc"] else ""
    if first["type"] == "extra_forbidden":
        known = f"Its options are {', '.join(kind.model_fields)}." if kind.model_fields else "It takes none."
        raise Invalid(f"{option} is not an option of {title}. {known}")
    if first["type"] == "missing":
        meaning = getattr(kind.model_fields.get(option), "description", None) or ""
        raise Invalid(f"Give {title} its option {option}. {meaning}".strip())
    problem = re.sub(r"^(Value error,|Input|Tuple|String) | after validation", "", first["msg"])
    raise Invalid(f"In {title}, {f'the option {option} ' if option else ''}{problem[:1].lower()}{problem[1:]}.")


@lru_cache(maxsize=16)
def _scan(group: str, _: tuple[tuple[Path, int], ...]) -> tuple[EntryPoint, ...]:
    """Too slow to do for each rollout, so it is done again only when a folder of packages has changed."""
    return tuple(entry_points(group=group))
