"""The ways to change a sheet. Each offers ever larger changes, and the search takes as much as it has room for."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from random import Random

from evolution.strategies.exemplar.mining import Corpus
from evolution.strategies.exemplar.sheet import Example, Sheet
from evolution.task import Task

FIRST_CUES = 3
MOST_CUES = 12
_NEAR = 3
"""An example is drawn from among this many of the best, so that a rejected one is not offered for ever."""


@dataclass(frozen=True)
class Situation:
    corpus: Corpus
    failures: Sequence[tuple[Task, str]]
    """Each with what the agent said."""
    passed: Mapping[str, bool]
    """For each task that has been tried since the sheet last changed."""
    random: Random

    def misses(self) -> Counter[str]:
        """By label. Those of this generation's failures count double."""
        failed = [task for task in self.corpus.tasks if not self.passed.get(task.id, True)]
        return Counter(task.target.strip() for task in (*failed, *(task for task, _ in self.failures)))

    def weakest_labels(self) -> list[str]:
        misses = self.misses()
        return sorted(self.corpus.labels, key=lambda label: -misses[label])

    def unused(self, tasks: Sequence[Task], sheet: Sheet) -> list[Task]:
        """Never a failure itself: a candidate is first tried on those, and must not pass by rote."""
        aimed, held = {task.id for task, _ in self.failures}, set(sheet.examples)
        return [task for task in tasks if task.id not in aimed and Example.of(task) not in held]


Move = Callable[[Sheet, Situation], Iterator[Sheet]]


def list_labels(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    for label in now.weakest_labels() if sheet.labels else ():
        if label not in sheet.labels:
            yield (sheet := replace(sheet, labels=(*sheet.labels, label)))


def add_rules(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    """Only for labels that are missed, unless most tasks are. A needless rule distracts a small model."""
    misses, mostly_fails = now.misses(), 2 * sum(now.passed.values()) <= len(now.passed)
    for label in now.weakest_labels():
        if (
            (misses[label] or mostly_fails)
            and label not in sheet.rules
            and (cues := now.corpus.cues(label, FIRST_CUES))
        ):
            yield (sheet := sheet.with_rule(label, cues))


def mend_rules(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    """Gives the right label a word of each failure, and takes from the wrong one any word that misled."""
    for task, said in now.failures if now.corpus.labels else ():
        label = task.target.strip()
        held = sheet.rules.get(label, ())
        fresh = [cue for cue in now.corpus.cues(label, MOST_CUES, task.input) if cue not in held]
        sheet = sheet.with_rule(label, [*fresh[:2], *held][:MOST_CUES])
        if said != label:
            sheet = sheet.with_rule(said, [cue for cue in sheet.rules.get(said, ()) if cue not in task.input.lower()])
        yield sheet


def add_examples(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    """Typical ones, with the labels taking turns."""
    corpus = now.corpus
    counts = Counter(example.answer for example in sheet.examples)
    labels = sorted(now.weakest_labels(), key=counts.__getitem__)
    pools = [now.unused(tasks, sheet) for tasks in [corpus.by_target[label] for label in labels] or [corpus.tasks]]
    held = [example.input for example in sheet.examples]
    for task in filter(None, chain.from_iterable(zip_longest(*(corpus.typical(pool, held) for pool in pools)))):
        yield (sheet := sheet.with_example(task))


def add_neighbours(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    """An example like each failure."""
    for failure, _ in now.failures:
        pool = now.corpus.by_target[failure.target.strip()] if now.corpus.labels else now.corpus.tasks
        if near := now.corpus.nearest(now.unused(pool, sheet), failure.input)[:_NEAR]:
            (task,) = now.random.choices(near, [0.3**place for place in range(len(near))])
            yield (sheet := sheet.with_example(task))


def swap_examples(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    leaving = _suspects(sheet, now)
    for count, grown in zip(range(1, len(leaving) + 1), add_neighbours(sheet, now), strict=False):
        yield grown.without(leaving[:count])


def reorder_labels(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    """A small model favours some places in a list. The labels that it misses go to one end, at no cost in room."""
    missed = {task.target.strip() for task, _ in now.failures}
    labels = sorted(sheet.labels, key=missed.__contains__, reverse=now.random.random() < 0.5)
    yield replace(sheet, labels=tuple(labels))


def remove_examples(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    if sheet.examples:
        yield sheet.without(_suspects(sheet, now)[: 1 + len(sheet.examples) // 4])


def remove_rules(sheet: Sheet, now: Situation) -> Iterator[Sheet]:
    for _, said in now.failures:
        yield (sheet := sheet.with_rule(said, ()))


def _suspects(sheet: Sheet, now: Situation) -> list[Example]:
    """First those whose answer the agent gave where it was wrong, then those of the labels that have most."""
    wrong = {said for _, said in now.failures}
    counts = Counter(example.answer for example in sheet.examples)
    shuffled = now.random.sample(sheet.examples, len(sheet.examples))
    return sorted(shuffled, key=lambda example: (example.answer not in wrong, -counts[example.answer]))


MOVES: dict[str, Move] = {
    "labels": list_labels,
    "rules": add_rules,
    "examples": add_examples,
    "order": reorder_labels,
    "mend": mend_rules,
    "neighbours": add_neighbours,
    "swap": swap_examples,
    "fewer examples": remove_examples,
    "fewer rules": remove_rules,
}
"""In the order that they are first tried."""

GROWING = ("labels", "rules", "examples")
"""Those that take all the room they are given, and so show how much there is."""
