"""The words by which a trace is found, and reading what someone typed to find it.

Both sides are cut into words here, so that SQLite and PostgreSQL find the same traces and neither
ever parses a user's text.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, takewhile
from typing import Any

from skills.routing import terms
from workspaces.text import storable

TRACE_CHARACTERS = 1_000_000
"""How much of one trace is read for its words. Tools' results come last."""
QUERY_CHARACTERS = 1_000

_INDEX_BYTES = 500_000  # A tsvector holds less than a megabyte.
_WORD_LENGTH = 40
_CHUNK = re.compile(
    "[a-z0-9\u00c0-\u1fff\u2070-\u2fff\u3005-\ud7ff\uf900-\uff00\uff10-\U0001efff\U00020000-\U0003ffff]+"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_PART = re.compile(r'["“]([^"“”]*)["”]|(\S+)')


@dataclass(frozen=True)
class Query:
    """A trace must have all of these."""

    words: Sequence[str] = ()
    prefixes: Sequence[str] = ()
    phrases: Sequence[str] = ()
    """Text that must appear as it was typed."""


def of_messages(messages: Sequence[Mapping[str, Any]]) -> str:
    """The distinct words of stored messages. System prompts are left out, since they would match every trace."""
    tools = (tool_word(call["function"]["name"]) for message in messages for call in message.get("tool_calls", ()))
    text = " ".join(texts(sorted(messages, key=lambda message: message["role"] == "tool")))
    found = list(dict.fromkeys([*tools, *_words(text[:TRACE_CHARACTERS])]))
    fitting = takewhile(lambda size: size <= _INDEX_BYTES, accumulate(len(word.encode()) + 4 for word in found))
    return " ".join(word for word, _ in zip(found, fitting, strict=False))


def texts(messages: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    for message in messages:
        content = None if message["role"] == "system" else message.get("content")
        if isinstance(content, list):
            yield from (part["text"] for part in content if isinstance(part.get("text"), str))
        elif content:
            yield content
        for call in message.get("tool_calls", ()):
            yield f"{call['function']['name']} {call['function']['arguments']}"


def tool_word(tool: str) -> str:
    """Stands for a call to the tool. No text has such a word, because underscores part words."""
    return "_" + hashlib.sha256(storable(tool).encode()).hexdigest()[:12]


def read_query(typed: str) -> Query:
    """Words, "a phrase", and the start of a word with a star after it. Any text is a query."""
    words: list[str] = []
    prefixes: list[str] = []
    phrases: list[str] = []
    for quoted, bare in _PART.findall(storable(typed[:QUERY_CHARACTERS])):
        found = list(_words(quoted or bare))
        if found and bare.endswith("*"):
            prefixes.append(found.pop())
        # In a script with no spaces the index holds pairs of characters, so one alone is looked for as text.
        lone = [word for word in found if len(word) == 1 and not word.isascii()]
        words += [word for word in found if word not in lone]
        phrases += [quoted] if quoted.strip() else lone
    if not (words or prefixes or phrases) and typed.strip():  # Only signs, or words too common to index.
        phrases.append(storable(typed[:QUERY_CHARACTERS]).strip())
    return Query(*(list(dict.fromkeys(kind)) for kind in (words, prefixes, phrases)))


def _words(text: str) -> Iterator[str]:
    # Arguments and most results are JSON, whose escapes would otherwise run into the next word.
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    for chunk in dict.fromkeys(_CHUNK.findall(plain.lower())):
        if chunk.isascii() and not chunk.isalpha():  # An id or a number, which has no stem.
            yield chunk[:_WORD_LENGTH]
        else:
            yield from _stems(chunk) if len(chunk) <= _WORD_LENGTH else terms(chunk)


@lru_cache(maxsize=50_000)
def _stems(chunk: str) -> tuple[str, ...]:
    return tuple(terms(chunk))
