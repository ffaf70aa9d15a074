"""Ops on how a report is written, whatever its facts."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self

from pydantic import Field

from metrics.kit import Kit
from metrics.ops import CLEAN, Finding, Spec, drawback
from metrics.outputs import Output
from metrics.packs.common.words import SMALL_WORDS, slug, stem, words
from metrics.packs.report.facts import text_of

_HEADING = re.compile(r"^(?:(#{1,6}) +([^\n]+)|\*\*([^*\n]{1,80})\*\*:?|([A-Z][\w ]{1,40}):)[ \t\r]*$", re.MULTILINE)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_PLACEHOLDER = re.compile(
    r"\b(?:TODO|TBD|TBC|FIXME|XXX+|NaN|UNK)\b|\bX+%|\$X+\b|(?<!_)_{4,40}(?=[ .,])|"
    r"\{\{[^{}\n]{0,60}\}\}|\$?\{[a-z_]{2,40}\}|<[A-Z_ ]{3,40}>|<unk>|"
    r"(?i:lorem ipsum|\[(?:insert|your|add|enter|placeholder|name|date|company)\b[^]\n]{0,60}\](?!\()|"
    r"\bto be (?:filled in|written)\b|\bgoes here\b|\[object object\])"
)
_SLIPS = (
    ("the wrong article", r"\b[Aa]n (?![aeiouhAEIOU]|[A-Z]{2})[A-Za-z][a-z]+"),
    ("the wrong article", r"\ba (?!one|once|eu|(?:and|or|is|in)\b)[aeio][a-z]+"),
    ("a doubled word", r"(?i)\b(?!had|that)([a-z]{1,30}) \1\b"),
    ("words that cannot follow each other", r"\b(?:the|an) (?:the|an?|is|are|and|of|in|that)\b(?!-)"),
    ("words that cannot follow each other", r"\b(?:is|are) (?:is|are|does)\b"),
    ("a comma between subject and verb", r"^[^,.\n]{1,80}, (?:is|are|was|were|has|have)\b"),
    ("a verb that does not agree", r"(?i)\b(?:(?:it|he|she) are|(?:they|we) (?:is|has|does)|there is [2-9])\b"),
)


class Blank(Spec):
    """The output has no words."""

    proves: ClassVar[bool] = True

    kind: Literal["blank"] = "blank"

    def __str__(self) -> str:
        return "is blank"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        return CLEAN if any(map(str.isalnum, output.output)) else drawback("It has no words.")


class Placeholder(Spec):
    """The report has a gap where a value should be: TODO, [insert name], {{total}}."""

    kind: Literal["placeholder"] = "placeholder"

    def __str__(self) -> str:
        return "has a placeholder"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        found = _PLACEHOLDER.search(_prose(output))
        return drawback(f"It has the placeholder {found[0]}.", found[0]) if found else CLEAN


class EmptySection(Spec):
    """A heading has nothing under it."""

    kind: Literal["empty_section"] = "empty_section"

    def __str__(self) -> str:
        return "has an empty section"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        text = _prose(output)
        headings = list(_HEADING.finditer(text))
        for heading, following in zip(headings, [*headings[1:], None], strict=False):
            body = text[heading.end() : following.start() if following else None]
            opens_another = following and _depth(following) > _depth(heading)
            if not opens_another and words(body) in ([], ["n", "a"], ["tbd"], ["todo"]):
                return drawback(f"There is nothing under “{_title(heading)}”.", heading[0].strip())
        return CLEAN


class MissingSection(Spec):
    """The report has no heading with this title."""

    search_tries: ClassVar[int] = 1  # Only a heading that every good output has is tried.

    kind: Literal["missing_section"] = "missing_section"
    title: str = Field(default="Summary", min_length=1, max_length=80, description="Words that the heading must have.")

    @property
    def name(self) -> str:
        return f"no_{slug(self.title) or 'such'}_section"

    def __str__(self) -> str:
        return f"has no section “{self.title}”"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        found = any(set(words(self.title)) <= set(words(title)) for title in _titles(output))
        return CLEAN if found else drawback(f"It {self}.")

    @classmethod
    def search(cls, bad: Sequence[Output], good: Sequence[Output], hints: Sequence[str]) -> Iterator[Self]:
        usual = set.intersection(*map(_titles, good)) if good else set()
        lacking = sorted(title for title in usual if title and any(title not in _titles(output) for output in bad))
        return (cls(title=title[:80]) for title in lacking[:3])


class Repeats(Spec):
    """The report says a sentence twice, or a run of words twice in one sentence."""

    kind: Literal["repeats"] = "repeats"
    run: int = Field(default=2, ge=1, le=20, description="How many words make a run.")

    def __str__(self) -> str:
        return "repeats itself"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        earlier: set[tuple[str, ...]] = set()
        for sentence in _sentences(output):
            said = tuple(map(stem, words(sentence)))
            if len(said) > 3 and said in earlier:
                return drawback("It says the same sentence twice.", sentence)
            earlier.add(said)
            runs: set[tuple[str, ...]] = set()
            for start in range(len(said) - self.run + 1):
                run = said[start : start + self.run]
                if run in runs and any(word.isalpha() and word not in SMALL_WORDS for word in run):
                    again = " ".join(words(sentence)[start : start + self.run])
                    return drawback(f"It says “{again}” twice in one sentence.", sentence)
                runs.add(run)
        return CLEAN

    @classmethod
    def search(cls, bad: Sequence[Output], good: Sequence[Output], hints: Sequence[str]) -> Iterator[Self]:
        return (cls(run=run) for run in (1, 4))


class Ungrammatical(Spec):
    """The report has a slip of English grammar, such as "an cheap" or "the the"."""

    kind: Literal["ungrammatical"] = "ungrammatical"

    def __str__(self) -> str:
        return "has a slip of grammar"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        for sentence in _sentences(output):
            for slip, pattern in _SLIPS:
                if found := re.search(pattern, sentence):
                    return drawback(f"It has {slip}: “{found[0]}”.", found[0])
        return CLEAN


class CutOff(Spec):
    """The report stops in the middle of a sentence."""

    kind: Literal["cut_off"] = "cut_off"

    def __str__(self) -> str:
        return "stops in mid-sentence"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        ending = output.output.rstrip()[-60:]
        if re.search(r"(?:\b(?:the|an?|and|or|but|of|because|that (?:is|are))[ .?]*|[,;(])\Z", ending):
            return drawback(f"It ends with “{ending.strip()}”.", ending.strip())
        return CLEAN


class LongSentences(Spec):
    """The report's sentences are long on average, which makes it hard to read."""

    kind: Literal["long_sentences"] = "long_sentences"
    words: int = Field(default=15, ge=3, le=1_000, description="The most words that its average sentence may have.")

    def __str__(self) -> str:
        return f"has sentences of over {self.words} words on average"

    def examine(self, output: Output, siblings: Sequence[Output], kit: Kit) -> Finding:
        counted = [(count, sentence) for sentence in _sentences(output) if (count := len(words(sentence)))]
        total = sum(count for count, _ in counted)
        if total <= self.words * len(counted):
            return CLEAN
        return drawback(f"Its average sentence has {total / len(counted):.0f} words.", max(counted)[1])

    @classmethod
    def search(cls, bad: Sequence[Output], good: Sequence[Output], hints: Sequence[str]) -> Iterator[Self]:
        return (cls(words=count) for count in (20, 30))


def _prose(output: Output) -> str:
    return _CODE.sub("code", text_of(output))


def _sentences(output: Output) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.split(_prose(output)) if "|" not in sentence]


def _depth(heading: re.Match[str]) -> int:
    return len(heading[1]) if heading[1] else 7 if heading[3] else 8


def _title(heading: re.Match[str]) -> str:
    return (heading[2] or heading[3] or heading[4]).strip(" *:\r")


def _titles(output: Output) -> set[str]:
    return {_title(heading) for heading in _HEADING.finditer(output.output)}
