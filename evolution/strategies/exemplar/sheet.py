"""The section that the search writes: labels, rules and examples. It is read back from the text, which is the truth."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from evolution.task import Task
from runtime.judge_prompts import clip
from workspaces.text import storable

HEADING = "## Learned from examples"
INPUT_CHARACTERS = 1_000

_LABELS = "Answer with one of these labels:"
_INDENT = "\n    "
_RULE = re.compile(r"If it mentions (.+?), the answer is (.+)\.")
_EXAMPLE = re.compile(r"Input: (.*?)\nAnswer: (.*)", re.DOTALL)
_START = re.compile(rf"^{HEADING}\n\n", re.MULTILINE)
_LAST_CUE = re.compile(r"(?<=\n\n)\w[\w ]{0,30}:\s*\Z")


class Example(NamedTuple):
    input: str
    answer: str

    @classmethod
    def of(cls, task: Task) -> "Example":
        (given,) = clip([task.input], INPUT_CHARACTERS)
        return cls(*("\n".join(storable(text).strip().splitlines()) for text in (given, task.target)))


@dataclass(frozen=True)
class Sheet:
    labels: Sequence[str] = ()
    rules: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a label, the words that point to it."""
    examples: Sequence[Example] = ()

    @property
    def text(self) -> str:
        rules = (f"If it mentions {' or '.join(cues)}, the answer is {label}." for label, cues in self.rules.items())
        blocks = [
            "\n- ".join([_LABELS, *self.labels]) if self.labels else "",
            "\n".join(rules),
            # Indented, so that no line of a task can pass for a part of the sheet.
            *(f"Input: {_indented(each.input)}\nAnswer: {_indented(each.answer)}" for each in self.examples),
        ]
        return "\n\n".join([HEADING, *filter(None, blocks)]) if any(blocks) else ""

    def with_rule(self, label: str, cues: Sequence[str]) -> "Sheet":
        rules = {**self.rules, label: tuple(cues)}
        return replace(self, rules={name: words for name, words in rules.items() if words})

    def with_example(self, task: Task) -> "Sheet":
        return replace(self, examples=tuple(dict.fromkeys([*self.examples, Example.of(task)])))

    def without(self, examples: Collection[Example]) -> "Sheet":
        return replace(self, examples=tuple(each for each in self.examples if each not in examples))


@dataclass(frozen=True)
class Page:
    """A file's text, as its sheet and what stands around that."""

    before: str
    sheet: Sheet
    after: str

    @classmethod
    def read(cls, text: str) -> "Page":
        if not (start := _START.search(text)):
            # A last line like "Message:" leads into the task, and must stay last.
            cue = _LAST_CUE.search(text)
            return cls(text[: cue.start()], Sheet(), cue[0]) if cue else cls(text, Sheet(), "")
        sheet, blocks = Sheet(), text[start.end() :].rstrip("\n").split("\n\n")
        while blocks and (longer := _with_block(sheet, blocks[0])):
            sheet = longer
            del blocks[0]
        return cls(text[: start.start()], sheet, "\n\n".join(blocks))

    def holding(self, sheet: Sheet) -> str:
        return "\n\n".join(filter(None, (self.before.rstrip("\n"), sheet.text, self.after.strip("\n")))) + "\n"


def _with_block(sheet: Sheet, block: str) -> Sheet | None:
    """None if the block is no part of a sheet."""
    first, *rest = lines = block.split("\n")
    if first == _LABELS and all(line.startswith("- ") for line in rest):
        return replace(sheet, labels=tuple(line[2:] for line in rest))
    if example := _EXAMPLE.fullmatch(block):
        texts = (text.replace(_INDENT, "\n") for text in example.groups())
        return replace(sheet, examples=(*sheet.examples, Example(*texts)))
    rules = [rule for line in lines if (rule := _RULE.fullmatch(line))]
    if len(rules) == len(lines):
        return replace(sheet, rules={**sheet.rules, **{rule[2]: tuple(rule[1].split(" or ")) for rule in rules}})
    return None


def _indented(text: str) -> str:
    return text.replace("\n", _INDENT)
