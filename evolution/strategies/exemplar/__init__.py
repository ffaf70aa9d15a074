"""A search, with no model, over what a skill should hold of the training tasks."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from random import Random
from statistics import median
from typing import ClassVar

from pydantic import BaseModel

from evolution.strategies import placing
from evolution.strategies.contract import Brief, Desk, Proposal, Strategy
from evolution.strategies.exemplar.homes import home
from evolution.strategies.exemplar.mining import Corpus
from evolution.strategies.exemplar.moves import GROWING, MOVES, Situation
from evolution.strategies.exemplar.sheet import Example, Page, Sheet
from skills.contents import Contents
from workspaces.errors import Invalid
from workspaces.text import plural

STRIDE = 600
"""Characters that a step may add at first. It doubles when a step is kept and halves when one is not."""
MOST_ITEMS = 200
"""That one step adds."""

_STRIDE_A_LABEL = 40
_DOUBLINGS = (-3, 4)
_DRAWS = 5
_SHORT_LIST = 12
_LISTING = "listing"


class Memory(BaseModel):
    moves: dict[int, str] = {}
    """By generation."""
    offered: list[str] = []
    """Digests of the texts that have been proposed."""


class Exemplar(Strategy):
    """Searches which labels, rules and training examples a skill should hold. It needs no proposer."""

    proposer_calls: ClassVar[int] = 0
    needs_examples: ClassVar[bool] = True

    def check(self, main: Contents, *, by_instance_admin: bool) -> None:
        if home(main, main.manifest, ()) is None:
            raise Invalid("exemplar writes to a skill or the prompt. List skills or prompts under evolvable_layers.")

    def propose(self, brief: Brief, desk: Desk) -> Proposal | None:
        corpus, memory = Corpus(brief.examples), Memory.model_validate(brief.memory)
        found = home(brief.parent, brief.manifest, corpus.tasks, brief.skill_characters)
        if not (corpus.tasks and found):
            return None
        path, page = found[0], Page.read(found[1])
        offered = {*memory.offered, _digest(page.holding(page.sheet))}
        for move, sheet in _Search(brief, corpus, page, memory).steps():
            if (digest := _digest(text := page.holding(sheet))) not in offered:
                memory.moves[brief.generation], memory.offered = move, [*memory.offered, digest]
                files = placing.written(brief.parent.files, path, text)
                return Proposal(files, _summary(page.sheet, sheet), memory.model_dump(mode="json"))
        return None


class _Search:
    def __init__(self, brief: Brief, corpus: Corpus, page: Page, memory: Memory) -> None:
        self._page, self._corpus, self._cap = page, corpus, brief.skill_characters
        self._outcomes = [(memory.moves[past.number], past.kept) for past in brief.past if past.number in memory.moves]
        tasks = {task.id: task for task in brief.examples if task.target.strip()}
        failures = [(tasks[c.task], c.output.strip()) for c in brief.shown if not c.passed and c.task in tasks]
        changed = max((past.number for past in brief.past if past.kept), default=0)
        passed = {c.task: c.passed for c in (*brief.capsules, *brief.shown) if c.generation >= changed}
        self._now = Situation(corpus, failures, passed, Random(f"{brief.seed} {brief.generation}"))

    def steps(self) -> Iterator[tuple[str, Sheet]]:
        """Likeliest first. The caller takes the first that is new."""
        start = self._listing()
        if start != self._page.sheet:
            yield _LISTING, start
        for draw in range(_DRAWS):
            for name in self._ranked():
                if sheets := self._within_stride(start, MOVES[name](start, self._now)):
                    # Once every whole step has been offered, a part of one may yet serve.
                    yield name, self._now.random.choice(sheets) if draw else sheets[-1]

    def _listing(self) -> Sheet:
        """The parent's sheet, with the labels if it lacks them. A list that keeps failing may be too long to read."""
        sheet, labels = self._page.sheet, self._corpus.labels
        said = f"{self._page.before} {self._page.after}"
        if sheet.labels or all(re.search(rf"(?<!\w){re.escape(label)}(?!\w)", said) for label in labels):
            return sheet
        lost = sum(not kept for _, kept in self._outcomes)
        wanted = self._now.weakest_labels() if lost > 1 else labels
        count = max(_SHORT_LIST, len(labels) // 2 ** (lost // 2))
        while count and not self._fits(replace(sheet, labels=wanted[:count])):
            count -= 1 + count // 20
        return replace(sheet, labels=tuple(sorted(wanted[:count])))

    def _ranked(self) -> list[str]:
        """By the share of their tries that were kept, with one imagined win and one loss."""
        tries = Counter(move for move, _ in self._outcomes)
        wins = Counter(move for move, kept in self._outcomes if kept)
        return sorted(MOVES, key=lambda move: -(wins[move] + 1) / (tries[move] + 2))

    def _within_stride(self, start: Sheet, sheets: Iterator[Sheet]) -> list[Sheet]:
        """A first item is allowed however long it is, if it fits the cap."""
        longest = len(start.text) + self._stride()
        found: list[Sheet] = []
        for sheet in islice(sheets, MOST_ITEMS):
            if not self._fits(sheet) or (found and len(sheet.text) > longest):
                break
            if sheet != start:
                found.append(sheet)
        return found

    def _stride(self) -> float:
        doublings = 0
        for move, kept in self._outcomes:
            if move in GROWING:
                doublings = min(max(doublings + (1 if kept else -1), _DOUBLINGS[0]), _DOUBLINGS[1])
        example = median(sum(map(len, Example.of(task))) for task in self._corpus.tasks[:MOST_ITEMS])
        return max(STRIDE, _STRIDE_A_LABEL * len(self._corpus.labels), 4 * example) * 2.0**doublings

    def _fits(self, sheet: Sheet) -> bool:
        text = self._page.holding(sheet)
        # Each line's end may be stored as two characters.
        return len(text) + text.count("\n") <= self._cap


def _summary(old: Sheet, new: Sheet) -> str:
    def counted(verb: str, ours: Sheet, theirs: Sheet) -> list[str]:
        counts = {
            "label": len(set(ours.labels) - set(theirs.labels)),
            "rule": len(ours.rules.keys() - theirs.rules.keys()),
            "example": len(set(ours.examples) - set(theirs.examples)),
        }
        return [f"{verb} {plural(count, noun)}" for noun, count in counts.items() if count]

    mended = sum(label in old.rules and cues != old.rules[label] for label, cues in new.rules.items())
    parts = [
        *counted("add", new, old),
        *counted("remove", old, new),
        *[f"mend {plural(mended, 'rule')}"] * bool(mended),
    ]
    return ", ".join(parts).capitalize() or "Reorder the labels"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
