"""Scorers that only read the answer."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import regex
from pydantic import Field, field_validator

from evolution.scorers.checking import no_target, refuse
from evolution.scorers.contract import Attempt, Score, Scorer
from evolution.task import Task
from skills import patterns
from workspaces.text import one_line

if TYPE_CHECKING:
    from evolution.kit import Setting

_SHOWN = 500
_WRAPPED = regex.compile(r"(\*\*|[\"'`])(.+)\1")
_WORD = r"[[\w]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]"  # These scripts put no spaces between words.


class _Literal(Scorer):
    targets_are_answers: ClassVar[bool] = True

    case_sensitive: bool = Field(False, description="Whether capitals count.")

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        refuse(tasks, lambda task: no_target(task, "the right answer"))
        return {}

    def _plain(self, text: str) -> str:
        text = " ".join(unicodedata.normalize("NFC", text).split())
        return text if self.case_sensitive else text.casefold()


class Exact(_Literal):
    """The answer is the target, apart from spacing, capitals, quotes round it and a full stop."""

    def grade(self, task: Task, attempt: Attempt) -> Score:
        if self._bare(attempt.output) == self._bare(task.target):
            return Score(1)
        return Score(0, f"Expected “{one_line(task.target, _SHOWN)}”, but got “{one_line(attempt.output, _SHOWN)}”.")

    def _bare(self, text: str) -> str:
        plain = self._plain(text)
        wrapped = _WRAPPED.fullmatch(plain.removesuffix("."))
        return (wrapped[2] if wrapped else plain).removesuffix(".") or plain


class Contains(_Literal):
    """The answer holds the target, and not just as a part of a longer word or number."""

    def grade(self, task: Task, attempt: Attempt) -> Score:
        target = self._plain(task.target)
        before = rf"(?<!{_WORD})" if regex.match(_WORD, target, regex.V1) else ""
        after = rf"(?!{_WORD})" if regex.match(_WORD, target[-1:], regex.V1) else ""
        if target[:1].isdigit():
            before = r"(?<!\d[.,]?|(?<!\w)-)"
        if target[-1:].isdigit():
            after = r"(?!\d|,\d{3}|\.0*[1-9])"
        if target and regex.search(before + regex.escape(target) + after, self._plain(attempt.output), regex.V1):
            return Score(1)
        return Score(0, f"Expected the answer to contain “{one_line(task.target, _SHOWN)}”.")


class Regex(Scorer):
    """The answer matches a regular expression: the task's target, or one for all tasks."""

    pattern: str = Field("", description="For every task, in place of its target.")
    whole: bool = Field(False, description="Whether the whole answer must match.")

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        return patterns.check(pattern)

    def check(self, tasks: Sequence[Task], setting: "Setting") -> Mapping[str, str]:
        refuse(() if self.pattern else tasks, _bad_pattern)
        return {}

    def grade(self, task: Task, attempt: Attempt) -> Score:
        pattern = self.pattern or task.target
        if patterns.matches(pattern, attempt.output.strip(), whole=self.whole):
            return Score(1)
        return Score(0, f"Expected the {'whole ' * self.whole}answer to match the regular expression {pattern}")


def _bad_pattern(task: Task) -> str | None:
    try:
        patterns.check(task.target)
    except ValueError as error:
        return f"The target {error}."
    return no_target(task, "a regular expression, or set the option pattern")
