"""Putting shimmed commands into a conversation, each after the terminal call that ran it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from runtime.chat import Message
from traces.conversation import READ_SKILL, Call, after_results, before_answer, parse_arguments
from traces.shell.terminal import command_in

RAN_BY = "shimmed_in"
"""The key that marks these messages, which no model wrote or read. It holds the id of the terminal call, if known."""

_WORDS = re.compile(r"[^\s'\"`;|&()<>=]+")
_LOOKED_AHEAD = 50


def without_commands(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if RAN_BY not in message.extra]


def with_inner_calls(messages: Sequence[Message], inner: Sequence[Sequence[Call]]) -> list[Message]:
    """For the built-in agent: `inner` has, for each call that it made in turn, the calls that this led to."""
    placed: defaultdict[int, list[Message]] = defaultdict(list)
    numbers = count(1)
    made = ((at, asked) for at, told in enumerate(messages) for asked in told.tool_calls if asked.name != READ_SKILL)
    for (position, asked), calls in zip(made, inner, strict=False):
        for call in calls:
            placed[after_results(messages, position)] += _messages_of(call, next(numbers), asked.id)
    return _woven(messages, placed)


def with_commands(messages: Sequence[Message], calls: Sequence[Call]) -> list[Message]:
    """Commands keep their order. One that no terminal call accounts for goes before the answer."""
    terminals: list[tuple[int, str, set[str]]] = []
    for position, message in enumerate(messages):
        for asked in message.tool_calls:
            if typed := command_in(asked.name, parse_arguments(asked.arguments)):
                words = {word.rpartition("/")[2] for word in _WORDS.findall(typed)}
                terminals.append((after_results(messages, position), asked.id, words))
    placed: defaultdict[int, list[Message]] = defaultdict(list)
    at = 0
    seen: set[tuple[str, ...]] = set()
    for number, call in enumerate(calls, start=1):
        argv = tuple(call.arguments["argv"])
        found = _likeliest(argv, [words for _, _, words in terminals[at : at + _LOOKED_AHEAD]], argv in seen)
        if found:
            at, seen = at + found, set()
        seen.add(argv)
        if not terminals:
            placed[before_answer(messages)] += _messages_of(call, number)
        else:
            position, ran_by, _ = terminals[at]
            placed[position] += _messages_of(call, number, ran_by if found is not None or len(terminals) == 1 else "")
    return _woven(messages, placed)


def _messages_of(call: Call, number: int, ran_by: str = "") -> list[Message]:
    return [replace(each, extra={**each.extra, RAN_BY: ran_by}) for each in call.as_messages(f"shim_{number}")]


def _woven(messages: Sequence[Message], placed: defaultdict[int, list[Message]]) -> list[Message]:
    woven = [part for position, message in enumerate(messages) for part in (*placed[position], message)]
    return woven + placed[len(messages)]


def _likeliest(argv: Sequence[str], typed: Sequence[set[str]], is_repeat: bool) -> int | None:
    """Which typed command shares the most words with this one. A repeat belongs to a later one, if any fits as well."""
    wanted = {word.rpartition("/")[2] for part in argv for word in _WORDS.findall(part[:1000])}
    scores = [len(wanted & words) if argv[0] in words else 0 for words in typed]
    if not any(scores):
        return None
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    return best[1] if is_repeat and best[0] == 0 and len(best) > 1 else best[0]
