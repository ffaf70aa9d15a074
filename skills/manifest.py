"""manifest.yaml: how to run the agent, what its tools do to the world, and which files are protected."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from skills import commands, patterns, tool_aliases
from skills.agent_tools import AGENT_TOOLS
from skills.encodings import decode
from skills.files import Files, is_manifest
from skills.globs import covers, glob_problem
from skills.yaml_text import line_of, read_yaml
from workspaces.errors import Invalid
from workspaces.text import quoted

SHELL_TOOLS = ("shell", "read_file", "write_file", "edit_file")
"""What `agent.shell` gives the built-in agent."""
_KEYS_COMPARED = 500

# Pydantic's own words for these name Python types, which a manifest's writer never sees.
_EXPECTED = {
    "string_type": "must be text",
    "tuple_type": "must be a list, like [a, b]",
    "dict_type": "must hold `key: value` lines",
    "model_type": "must hold `key: value` lines",
    "float_parsing": "must be a number of seconds, like 300",
    "int_parsing": "must be a whole number",
}


class EffectClass(StrEnum):
    READ = "read"
    WRITE = "write"
    IRREVERSIBLE = "irreversible"
    DESTRUCTIVE = "destructive"
    SEND = "send"
    SPEND = "spend"

    @property
    def hard(self) -> bool:
        return self not in (EffectClass.READ, EffectClass.WRITE)


def _effect_class(value: object) -> EffectClass:
    try:
        return EffectClass(str(value).strip().lower())
    except ValueError:
        given = f"{quoted(value)} is not an effect class" if isinstance(value, str) else "needs one class"
        raise ValueError(f"{given}; use one of {', '.join(EffectClass)}") from None


def _one_or_many(value: object) -> object:
    if isinstance(value, str) and "," in value:
        raise ValueError("must be a list; put the values in brackets, like [a, b]")
    return (value,) if isinstance(value, str) else value


def _glob(pattern: str) -> str:
    if problem := glob_problem(pattern):
        raise ValueError(f"{quoted(pattern)} {problem}")
    return pattern


def _shim(entry: str) -> str:
    words = entry.split()
    if not (words and re.fullmatch(r"\w[\w.+-]{0,99}", words[0]) and entry.isprintable()) or "--" in words:
        raise ValueError(f"{quoted(entry)} is not a command; name a program with no folder, like gh or git push")
    return " ".join(words)


_Name = Annotated[str, AfterValidator(str.strip)]
_Names = Annotated[tuple[_Name, ...], BeforeValidator(_one_or_many)]
_Globs = Annotated[tuple[Annotated[_Name, AfterValidator(_glob)], ...], BeforeValidator(_one_or_many)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, value: object) -> object:
        return {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value


class Agent(_Section):
    command: tuple[str, ...] | None = None
    adapter: str | None = None
    """A program that Pawl knows how to run, such as hermes."""
    entrypoint: str | None = None
    """A-Evolve's name for the agent's class. Only the sandbox imports it."""
    shell: bool = False
    """Whether the built-in agent gets a shell and file tools."""
    timeout: float = Field(default=300, gt=0, le=86_400, allow_inf_nan=False)
    max_turns: int = Field(default=30, ge=1, le=10_000)

    @property
    def is_builtin(self) -> bool:
        # A-Evolve's reference agents have no code in the workspace, so the built-in agent plays them.
        has_own_code = self.entrypoint and not self.entrypoint.startswith("agent_evolve.agents.")
        return not (self.command or self.adapter or has_own_code)

    @field_validator("adapter")
    @classmethod
    def _known(cls, adapter: str) -> str:
        if adapter not in AGENT_TOOLS:
            raise ValueError(f"{quoted(adapter)} is not an adapter; use one of {', '.join(AGENT_TOOLS)}")
        return adapter

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        try:
            return shlex.split(value) if isinstance(value, str) else value
        except ValueError:
            raise ValueError("has an open quote or a last backslash; fix it, or write a list") from None

    @field_validator("command")
    @classmethod
    def _runnable(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        if not command or not command[0].strip():
            raise ValueError("is empty; name a program, or leave the key out for the built-in agent")
        return command


class Manifest(_Section):
    name: _Name = ""
    agent: Agent = Agent()
    evolvable_layers: _Names = ("prompts", "skills", "memory")
    protected: _Globs = ()
    effects: Mapping[str, Annotated[EffectClass, BeforeValidator(_effect_class)]] = Field(
        default={}, validate_default=True
    )
    shims: Annotated[tuple[Annotated[str, AfterValidator(_shim)], ...], BeforeValidator(_one_or_many)] = ()
    local: _Names = Field(default=(), validate_default=True)
    """Tools that work in the agent's own folder, as a terminal does. What they leave behind counts, not the calls."""
    live: _Names = ()
    tool_error: str = "^Error"
    """Empty if no result is an error by its text alone."""
    warnings: tuple[str, ...] = ()

    @field_validator("effects")
    @classmethod
    def _single_spaced(cls, effects: Mapping[str, EffectClass]) -> Mapping[str, EffectClass]:
        spaced: dict[str, EffectClass] = {}
        for tool, effect in effects.items():
            if spaced.setdefault(" ".join(tool.split()), effect) != effect:
                raise ValueError(f"gives {quoted(tool)} two classes; keep one")
        return spaced

    @field_validator("local")
    @classmethod
    def _with_the_shell(cls, local: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        agent = info.data.get("agent")
        if agent and agent.adapter:
            classed = info.data.get("effects", {})
            local += tuple(tool for tool in AGENT_TOOLS[agent.adapter].local if tool not in classed)
        return tuple(dict.fromkeys([*local, *(SHELL_TOOLS if agent and agent.shell else ())]))

    @field_validator("effects")
    @classmethod
    def _with_the_adapters(cls, effects: Mapping[str, EffectClass], info: ValidationInfo) -> Mapping[str, EffectClass]:
        agent = info.data.get("agent")
        shipped = AGENT_TOOLS[agent.adapter].effects if agent and agent.adapter else {}
        return {**{tool: EffectClass(effect) for tool, effect in shipped.items()}, **effects}

    @field_validator("live")
    @classmethod
    def _only_reads(cls, live: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for tool in live:
            if (effect := info.data.get("effects", {}).get(tool, EffectClass.READ)) != EffectClass.READ:
                raise ValueError(f"{quoted(tool)} is classed as {effect}; only a read may run in a replay")
        return live

    @field_validator("tool_error")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        return patterns.check(pattern)

    def effect_of(self, tool: str) -> EffectClass:
        """The class of a tool, or of a command by the longest key that its leading words match."""
        if tool in self.local:
            return EffectClass.READ
        if " " not in tool and tool_aliases.own_name(tool) != tool:
            tool = tool_aliases.find(tool, self.effects) or tool
        if tool in self.effects:
            return self.effects[tool]
        if " " not in tool and tool not in self.shims:
            return EffectClass.WRITE
        if keys := [key for key in self.effects if commands.covers(key, tool)]:
            return self.effects[max(keys, key=lambda key: (key.count(" "), len(key)))]
        return EffectClass(commands.default_class(tool))

    def is_protected(self, path: str) -> bool:
        path = posixpath.normpath(path).lstrip("/")
        return is_manifest(path) or any(covers(pattern, path) for pattern in self.protected)

    def is_error(self, result_text: str) -> bool:
        """Whether a tool's result says that the call was rejected. Invalid if the pattern cannot tell."""
        try:
            return bool(self.tool_error) and patterns.matches(self.tool_error, result_text)
        except patterns.TooSlow:
            raise Invalid(
                f"The manifest's tool_error pattern {quoted(self.tool_error)} is too slow on a tool's "
                "result. Use a simpler pattern."
            ) from None


def load_manifest(files: Files) -> Manifest:
    """The workspace's manifest, or the defaults if it has none."""
    paths = sorted(filter(is_manifest, files))
    if not paths:
        return Manifest()
    if len(paths) > 1:
        raise Invalid(f"There are several manifests: {', '.join(paths)}. Keep one of them.")
    path = paths[0]
    text = decode(files[path].data)
    if text is None:
        raise Invalid(f"{path} is not a text file. Save it as UTF-8.")
    settings, *others = read_yaml(text, path) or [{}]
    if others:
        raise Invalid(f"{path} holds several YAML documents. Remove the '---' between them.")
    if not isinstance(settings, dict):
        raise Invalid(f"{path} must hold `key: value` lines, such as `name: support`.")
    try:
        return Manifest.model_validate({**settings, "warnings": tuple(_near_misses(settings, path))})
    except ValidationError as error:
        first = error.errors()[0]
        keys = first["loc"]
        problem = _EXPECTED.get(first["type"]) or first["msg"].removeprefix("Value error, ")
        key = ".".join(part[:120] for part in keys if isinstance(part, str))
        problem = problem.removeprefix("Input ")
        raise Invalid(f"{path}, line {line_of(text, keys)}, {key}: {problem}.") from None


def _near_misses(settings: dict[Any, Any], path: str) -> Iterator[str]:
    """Other tools add keys of their own, so only one that looks like a slip earns a warning."""
    known = {key: key for key in Manifest.model_fields if key != "warnings"}
    known |= {key: f"agent.{key}" for key in Agent.model_fields}
    given = [(str(key), str(key)) for key in settings]
    if isinstance(settings.get("agent"), dict):
        given += [(str(key), f"agent.{key}") for key in settings["agent"] if key != "name"]
    for key, full in given[:_KEYS_COMPARED]:
        if known.get(key) == full:
            continue
        bare = key[:100].strip().lower().removeprefix("agent.")
        for close in difflib.get_close_matches(bare, known, n=1, cutoff=0.75):
            place = " (indented under agent)" if "." in known[close] else ""
            yield f"{path}: the key {quoted(full)} is ignored. Did you mean '{close}'{place}?"
