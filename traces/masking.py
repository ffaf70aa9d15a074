"""Replacing secrets and personal data with stand-ins. A value always gets the same one, so replays still compare."""

import hmac
import json
import re
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import regex

from skills import credentials, patterns
from workspaces.errors import Invalid
from workspaces.text import parse_json

PRESETS = {
    "email": r"(?<![\w.+-])[\w.+-]{1,64}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]{1,63}+)+",
    "phone": r"(?<![\w+])(?:\+\d{1,3}(?:[ .-]?\(?\d\)?){7,12}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})(?!\w)",
    "card": r"(?<![\w-])(?:[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
    "iban": r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?\b",
}

_MAILBOX = "@example.com"  # An agent that is shown no address asks for one, and the replay goes another way.
_STAND_IN = re.compile(rf"(masked_[a-z0-9]{{1,30}}_[a-p]{{12}}(?:{re.escape(_MAILBOX)})?)")
_LETTERS = str.maketrans("0123456789abcdef", "abcdefghijklmnop")
_WORD = re.compile(r"""[^\s"'`,;&\\]{8,}+""")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=\s]*+")
# Terminal colours, and what JSON makes of spacing and punctuation. Each ends in a letter that is no part of a word.
_ESCAPE = re.compile(
    r"(?:\x1b|\\u001[bB])\[[\d;]{0,20}[mK]|\\{1,4}(?:[nrt]|u(?i:00[0-7]|[2-9a-f][\da-f]{2})[\da-fA-F])"
)
_INLINE_FILE = re.compile(r"data:[\w/+.-]*;base64,[\w+/=]*+\Z")
_SHORTEST_EVERYWHERE = 8
_MOST_EVERYWHERE = 200
"""Up to this many values of this length are also replaced where nothing around them gives them away."""

Span = tuple[int, int, str]


@dataclass(frozen=True)
class Masker:
    """Masking twice gives what masking once did."""

    key: bytes = field(default=b"", repr=False)
    personal: Mapping[str, str] = field(default_factory=dict)
    """Patterns by name. If one has a group named `value`, only that is masked."""
    spared: Callable[[], Container[str]] = field(default=frozenset, repr=False)
    """What stays in the clear. Finding it takes a search, so it is asked for only once there is something to mask."""
    expected: frozenset[str] = frozenset()

    def text(self, text: str) -> str:
        return str(self.value(text))

    def value(self, value: Any) -> Any:
        """Mask JSON as a whole: a secret that is recognised in one place is replaced in all."""
        found = self._found(value)
        if not found:
            return value
        telling = [secret for secret in found if len(secret) >= _SHORTEST_EVERYWHERE][:_MOST_EVERYWHERE]
        telling.sort(key=len, reverse=True)

        def masked(text: str, name: str) -> str:
            text = self._replace(text, name)
            for secret in telling:
                if secret in text:
                    text = _outside_stand_ins(text, secret, found[secret])
            return text

        return _map(value, "", masked)

    def against(self, golden: Any) -> "Masker":
        """The masker for a replay of `golden`, which is JSON.

        What the golden holds in the clear, from before a pattern was added, stays so. What it holds masked is
        masked wherever the replay brings it up, as when the agent reads a password in its own files.
        """
        return replace(self.recalling(golden), spared=cache(partial(self._found, golden)))

    def recalling(self, earlier: Any) -> "Masker":
        """Also masks the keys that `earlier` holds masked, where they come again with nothing to give them away."""
        keys = {each for each in _STAND_IN.findall(json.dumps(earlier)) if each.startswith("masked_key_")}
        return replace(self, expected=self.expected | keys)

    def _found(self, value: Any) -> dict[str, str]:
        found: dict[str, str] = {}

        @cache  # Keys, roles and the names of tools come again and again.
        def note(text: str, name: str) -> str:
            for start, end, kind in self._spans(text, name):
                found.setdefault(text[start:end], self._stand_in(text[start:end], kind))
            return text

        _map(value, "", note)
        return found

    def _replace(self, text: str, name: str) -> str:
        parts, done = [], 0
        for start, end, kind in self._spans(text, name):
            parts += [text[done:start], self._stand_in(text[start:end], kind)]
            done = end
        return "".join([*parts, text[done:]])

    def _spans(self, text: str, name: str) -> Iterator[Span]:
        """In order and without overlap. `name` is the JSON key above the text, which may say that it is a secret."""
        lead = f"{name[-40:]}: " if name and len(text) < 500 else ""
        plain = _ESCAPE.sub(lambda escape: "\n" * len(escape[0]), text) if "\\" in text or "\x1b" in text else text
        spans = [(start - len(lead), end - len(lead), "key") for start, end in _credentials(lead + plain)]
        spans += self._personal(plain)
        if plain != text:  # A pattern may be about a backslash, as in CORP\tom.
            spans += [span for span in self._personal(text) if "\\" in text[span[0] : span[1]]]
        if self.expected:
            spans += [(*word.span(), "key") for word in _WORD.finditer(plain) if self._is_expected(word[0])]
        if not spans:
            return
        taken = bytearray(len(text))
        for match in _STAND_IN.finditer(text):
            taken[match.start() : match.end()] = b"\1" * len(match[0])
        for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
            if 0 <= start < end and taken.find(1, start, end) < 0 and text[start:end] not in self.spared():
                taken[start:end] = b"\1" * (end - start)
                yield start, end, kind

    def _personal(self, text: str) -> list[Span]:
        try:
            return [
                (*match.span("value" if "value" in match.re.groupindex else 0), kind)
                for kind, pattern in self.personal.items()
                for match in regex.finditer(pattern, text, timeout=patterns.MATCH_SECONDS + len(text) / 1e6)
            ]
        except (TimeoutError, MemoryError):
            # Text that could not be searched may hold anything.
            edges = [0, *(edge for match in _STAND_IN.finditer(text) for edge in match.span()), len(text)]
            return [(start, end, "unsearched") for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def _is_expected(self, word: str) -> bool:
        return self._stand_in(word, "key") in self.expected

    def _stand_in(self, secret: str, kind: str) -> str:
        # Keyed, so that nobody finds an address by trying them all. Letters only, which few patterns match.
        digest = hmac.digest(self.key, secret.encode(errors="replace"), "sha256").hex()
        return f"masked_{kind}_{digest[:12].translate(_LETTERS)}" + (_MAILBOX if kind == "email" else "")


def _credentials(text: str) -> Iterator[tuple[int, int]]:
    for name, match in credentials.find(text, doubtful=True):
        # An issuer's prefix is part of its key, and goes with it.
        start = match.start() if name.endswith("access key") else match.start("value")
        yield start, match.start("value") + len(match["value"].rstrip("."))
    if "PRIVATE KEY" in text:
        for key in credentials.PRIVATE_KEY.finditer(text):
            body = _KEY_BODY.match(text, key.end(1))
            yield key.start(1), key.end(1) + len(body[0].rstrip() if body else "")


def _outside_stand_ins(text: str, secret: str, stand_in: str) -> str:
    parts = _STAND_IN.split(text)
    parts[::2] = [part.replace(secret, stand_in) for part in parts[::2]]
    return "".join(parts)


def _map(value: Any, name: str, change: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {change(str(key), ""): _map(item, str(key), change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map(item, name, change) for item in value]
    if isinstance(value, int) and abs(value) > 999_999:  # A card or telephone number.
        return value if (changed := change(str(value), name)) == str(value) else changed
    if not isinstance(value, str) or _INLINE_FILE.match(value):
        return value
    if name == "arguments":  # JSON inside JSON, which must stay valid.
        with suppress(Invalid):
            parsed = parse_json(value)
            mapped = _map(parsed, "", change)
            return value if mapped == parsed else json.dumps(mapped, ensure_ascii=False)
    return change(value, name)
