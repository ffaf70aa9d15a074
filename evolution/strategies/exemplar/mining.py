"""What training tasks say without a model: their labels, the words that tell labels apart, and typical examples."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from evolution.strategies.wording import topic_words
from evolution.task import Task

LABEL_CHARACTERS = 100
MOST_TASKS = 5_000

# The share of tasks whose target no other has, which estimates how often a new task needs a new answer.
_LONE_SHARE = 0.6
_LONE_SHARE_OF_NUMBERS = 0.1  # The answers to sums repeat by chance.
_PRECISION = 0.6


class Corpus:
    def __init__(self, tasks: Sequence[Task]) -> None:
        answered = [task for task in tasks if task.target.strip() and task.input.strip()]
        self.tasks = answered[:: math.ceil(len(answered) / MOST_TASKS) or 1]
        self.by_target: defaultdict[str, list[Task]] = defaultdict(list)
        self._spellings: dict[str, str] = {}
        self._terms: dict[str, frozenset[str]] = {}
        for task in self.tasks:
            self.by_target[task.target.strip()].append(task)
            words = topic_words(task.input)
            self._terms[task.id] = frozenset(words)
            self._spellings.update(words)
        self._holders = Counter(term for terms in self._terms.values() for term in terms)

    @cached_property
    def labels(self) -> list[str]:
        """Commonest first. Empty if the targets are free text."""
        targets = sorted(self.by_target, key=lambda target: (-len(self.by_target[target]), target))
        if len(targets) < 2 or any(len(target) > LABEL_CHARACTERS or not target.isprintable() for target in targets):
            return []
        lone = sum(len(self.by_target[target]) == 1 for target in targets) / len(self.tasks)
        in_words = any(character.isalpha() for target in targets for character in target)
        return targets if lone <= (_LONE_SHARE if in_words else _LONE_SHARE_OF_NUMBERS) else []

    def cues(self, label: str, most: int, within: str | None = None) -> list[str]:
        """Words that point to the label, each picked for the tasks that those before it miss."""
        own = [self._terms[task.id] for task in self.by_target[label]]
        counts = Counter(term for terms in own for term in terms)
        allowed = counts.keys() if within is None else counts.keys() & topic_words(within).keys()
        least = 2 if len(own) > 3 else 1
        precision = {
            term: counts[term] / (self._holders[term] + 0.5)
            for term in sorted(allowed)
            if counts[term] >= least and counts[term] >= _PRECISION * self._holders[term]
        }
        found: list[str] = []
        while precision and len(found) < most:
            missed = Counter(term for terms in own for term in terms)
            best = max(precision, key=lambda term: precision[term] * (missed[term] + counts[term] / 4))
            del precision[best]
            own = [terms for terms in own if best not in terms]
            found.append(self._spellings[best])
        return found

    def typical(self, tasks: Sequence[Task], held: Iterable[str] = ()) -> list[Task]:
        """First those that say briefly what many of the others say, and the texts already held do not."""
        covered = {term for text in held for term in topic_words(text)}
        counts = Counter(term for task in tasks for term in self._terms[task.id] - covered)

        def worth(task: Task) -> float:
            shared = math.fsum((counts[term] - 1) * self._rarity(term) for term in self._terms[task.id] - covered)
            return shared / math.sqrt(len(task.input) + len(task.target))

        return sorted(tasks, key=worth, reverse=True)

    def nearest(self, tasks: Sequence[Task], text: str) -> list[Task]:
        wanted = topic_words(text).keys()

        def likeness(task: Task) -> float:
            terms = self._terms[task.id]
            return math.fsum(map(self._rarity, terms & wanted)) / math.sqrt(len(terms) + 1)

        return sorted(tasks, key=likeness, reverse=True)

    def _rarity(self, term: str) -> float:
        return math.log((len(self.tasks) + 1) / self._holders[term])
