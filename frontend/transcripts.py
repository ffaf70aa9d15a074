"""A conversation laid out for reading: each tool call beside its result, with its effect class."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from runtime.chat import Message
from skills.manifest import EffectClass, Manifest
from traces import conversation, effects
from traces.effects import Effect
from traces.matchers import Matcher, identity
from traces.shell.placing import RAN_BY
from traces.shell.terminal import Screen, screen_of

_SHOWN = 20_000
"""Characters of one message that a page shows. The REST API has the rest."""


@dataclass(frozen=True, kw_only=True)
class _Comparable:
    essence: tuple[str, ...] = ()
    """Equal for two steps that count as the same. Empty for one that an edit is bound to change."""
    parting: str = ""
    """Its label, if two transcripts part here."""
    compared: str = ""
    """What it shows as HTML, with the words marked that the other transcript lacks."""


@dataclass(frozen=True)
class Said(_Comparable):
    role: str
    text: str
    attachments: int = 0

    @property
    def shown(self) -> str:
        return self.text


@dataclass(frozen=True)
class Called(_Comparable):
    summary: str
    effect_class: EffectClass
    asked: str
    answered: str | None
    status: str
    """Empty, or failed, refused or missed."""
    marked: bool
    screen: Screen | None = None
    """For a command, what a terminal showed."""
    is_shimmed: bool = False
    inner: list["Called"] = field(default_factory=list)
    """The shimmed commands that it ran."""
    role: str = "call"

    @property
    def shown(self) -> str:
        return self.summary

    @cached_property
    def arguments(self) -> str:
        return _pretty(self.asked)

    @cached_property
    def result(self) -> str | None:
        return None if self.answered is None else _pretty(self.answered)


Step = Said | Called


def lay_out(
    messages: Sequence[Message], manifest: Manifest, marked: Sequence[Effect] = (), matchers: Sequence[Matcher] = ()
) -> list[Step]:
    """`marked` are the effects to draw the eye to."""
    pairs = conversation.pair_calls(messages)
    results = {position for _, position in pairs}
    wanted = {identity(effect.name, effect.detail, matchers) for effect in marked}
    waiting = iter(pairs)
    steps: list[Step] = []
    terminals: dict[str, Called] = {}
    for position, message in enumerate(messages):
        if position not in results and (message.text.strip() or message.attachments):
            essence: tuple[str, ...] = () if message.role == "system" else (message.role, message.text.strip())
            steps.append(Said(message.role, _cut(message.text), len(message.attachments), essence=essence))
        for _ in message.tool_calls:
            asked, answered = next(waiting)
            call = conversation.call_of(asked, None if answered is None else messages[answered])
            own = call.tool == conversation.READ_SKILL
            screen, essence = screen_of(call), identity(call.tool, call.arguments, matchers)
            step = Called(
                summary=effects.describe_call(call.tool, call.arguments),
                effect_class=EffectClass.READ if own else manifest.effect_of(call.tool),
                asked=asked.arguments,
                answered=call.result,
                status=call.unserved or ("failed" if effects.was_rejected(call, manifest) else ""),
                marked=essence in wanted,
                screen=screen and _cut_screen(screen),
                is_shimmed=RAN_BY in message.extra,
                essence=() if own else essence,
            )
            if screen and (parent := terminals.get(str(message.extra.get(RAN_BY) or ""))):
                parent.inner.append(step)
            else:
                steps.append(step)
            if screen and asked.id and not step.is_shimmed:
                terminals[asked.id] = step
    return steps


def _cut_screen(screen: Screen) -> Screen:
    inputs = tuple((name, _cut(text)) for name, text in screen.inputs)
    return replace(
        screen, command=_cut(screen.command), output=_cut(screen.output), errors=_cut(screen.errors), inputs=inputs
    )


def _pretty(text: str) -> str:
    value = conversation.parse_arguments(text) if text.lstrip()[:1] in ("{", "[") else text
    return _cut(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}\n… and {len(text) - _SHOWN:,} more characters"
