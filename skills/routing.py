"""Which skills a request calls for: BM25 over each skill's name and description, with no model."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import regex

from skills.skill_md import DESCRIPTION_LENGTH, Skill

# BM25's usual constants: how soon repeating a word stops helping, and how much length counts against a text.
_SATURATION = 1.2
_LENGTH_PENALTY = 0.75
_NAME_WEIGHT = 2
# A request is at the start or the end of a long message, around whatever was pasted into it.
_END_CHARACTERS = 10_000

_UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"(?P<run>[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+)|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.V1
)
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_CONTRACTION = regex.compile(r"(?<=\p{L})(n['\u2019]t|['\u2019](s|d|m|ll|re|ve))\b")
_STEMMER_OF_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_STOP_WORD_LISTS = (
    "a about after all also am an and any are as at be been before but by can could did do does for from had "
    "has have he her here him his how i if in into is it its just me my no not of on or our please she "
    "should so some than that the their them then there these they this those to too us use used using very "
    "was we were what when where which while who why will with would you your",
    "al como con de del el en es la las lo los mi para por que se su un una y",
    "au avec ce dans des du est et il je l le les mon ou pour qui sur une",
    "bitte das dem den der die ein eine einen fur ich ist mit oder und von zu",
    "da dos em os um uma di che per",
    "и в во на не что как по для из к это я",
)
_STOP_WORDS = frozenset(word for words in _STOP_WORD_LISTS for word in words.split())


def route(skills: Sequence[Skill], text: str, limit: int = 3) -> list[Skill]:
    """The skills that share a word with the text, best first. Ties keep the order given."""
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]} {text[-_END_CHARACTERS:]}"
    wanted = set(terms(text))
    documents = [_document(skill.name[:DESCRIPTION_LENGTH], skill.description[:_END_CHARACTERS]) for skill in skills]
    holders = Counter(term for document in documents for term in document if term in wanted)
    if not holders:
        return []
    average_length = sum(document.total() for document in documents) / len(documents)

    def score(document: Counter[str]) -> float:
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * document.total() / average_length)
        return sum(
            math.log((len(documents) + 1) / (holders[term] + 0.5)) * count / (count + damping)
            for term, count in document.items()
            if term in wanted
        )

    ranked = sorted(zip(map(score, documents), skills, strict=True), key=lambda pair: -pair[0])
    return [skill for points, skill in ranked if points > 0][: max(limit, 0)]


@lru_cache(maxsize=2048)
def _document(name: str, description: str) -> Counter[str]:
    return Counter([*terms(name)] * _NAME_WEIGHT + [*terms(description)])


def terms(text: str) -> Iterator[str]:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for match in _WORD.finditer(_CONTRACTION.sub("", unicodedata.normalize("NFC", bare))):
        word = match[0]
        if match["run"]:
            # These scripts do not set words apart, so each pair of characters stands in for one.
            yield from (word[start : start + 2] for start in range(max(len(word) - 1, 1)))
        elif word not in _STOP_WORDS:
            yield _stem(word[:40])


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    import snowballstemmer  # It loads three dozen languages.

    script = unicodedata.name(word[0], "").partition(" ")[0]
    # A stemmer keeps state, so one shared between threads would mix their words.
    return str(snowballstemmer.stemmer(_STEMMER_OF_SCRIPT.get(script, "english")).stemWord(word))
