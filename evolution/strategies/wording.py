"""The words of training tasks: which carry their topic, and whether a proposal copies them out."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from evolution.strategies.contract import Brief
from judging.damage.wording import words
from skills.routing import terms

COPIED_WORDS = 10
"""So many of a task's words in a row are a copy, and so is the whole of a shorter task."""
_SHORTEST_COPY = 5
_READ_CHARACTERS = 2_000
_WORD_CHARACTERS = 40
_BREAK = re.compile(r"[\s!-&(-/:-@\[-`{-~]+")


def topic_words(text: str) -> dict[str, str]:
    """Routing's terms, each with a word that gives it."""
    return {term: said for word in _BREAK.split(text[:_READ_CHARACTERS].lower()) for term, said in _spelt(word)}


class TrainingText:
    """A skill that quotes a task learns that task, and not its lesson."""

    def __init__(self, brief: Brief, shown: Iterable[str]) -> None:
        self._brief = brief
        self._shown = {_plain(text) for text in shown}

    def is_copied(self, new: str, old: str = "") -> bool:
        """What several tasks say alike, such as a shared preamble, is no one task's text."""
        written, before = _plain(new), _plain(old)
        said = written.split()
        runs = {f" {' '.join(said[at : at + COPIED_WORDS])} " for at in range(len(said) - COPIED_WORDS + 1)}
        quoted = {run for run in runs for text in self._shown if run in text}
        quoted |= {text for text in self._shown if text in written and len(text.split()) >= _SHORTEST_COPY}
        return any(run not in before and sum(run in text for text in self._known) == 1 for run in quoted)

    @cached_property
    def _known(self) -> set[str]:
        return self._shown | set(map(_plain, {capsule.input for capsule in self._brief.capsules}))


@lru_cache(maxsize=20_000)
def _spelt(word: str) -> list[tuple[str, str]]:
    given = list(terms(word))
    is_whole = len(given) == 1 and word.isalpha() and len(word) <= _WORD_CHARACTERS
    return [(term, word if is_whole else term) for term in given]


def _plain(text: str) -> str:
    return f" {' '.join(words(text))} "
