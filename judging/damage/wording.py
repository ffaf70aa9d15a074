"""Text as words, so that wrapping, markup and case make no difference."""

import re
from collections.abc import Iterator, Sequence

Phrase = tuple[str, ...]
PHRASE = 3

# Thai, kana and Han do not set words apart, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_FILLER = (
    "the and for you your use used uses using when whenever with this that these those from into are was has "
    "have any all not can will should must its their them they then than what which how also only each such "
    "skill user users asks asked want wants need needs help helps before after about like more other"
)
_FILLER_WORDS = frozenset(_FILLER.split())


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def phrases(sequence: Sequence[str]) -> Iterator[Phrase]:
    return zip(*(sequence[start:] for start in range(PHRASE)), strict=False)


def terms(text: str) -> list[str]:
    """The words that carry a topic, cut to a rough stem that serves in any language."""
    telling = (word for word in words(text) if len(word) > 2 or not word.isascii())
    return [word.removesuffix("s")[:5] for word in telling if word not in _FILLER_WORDS]


def share_within(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / len(part) if part else 1.0
