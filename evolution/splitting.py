"""Which split each task falls in, and the name of the result. No seed has a say, nor the order of rows."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evolution.task import Split, Task
from metrics.digests import digest_of as digest_of_json
from workspaces.errors import Invalid

SHARES = {Split.TRAIN: 0.4, Split.DEV: 0.3, Split.LOCKED: 0.3}
LEAST = {Split.TRAIN: 4, Split.DEV: 8, Split.LOCKED: 6}
"""Filled first. With fewer, no gain could be told from noise."""
_CLASHES_NAMED = 5


class Seat(NamedTuple):
    """Where a task stands in a frozen set."""

    split: str
    fingerprint: str


def fingerprint(task: Task) -> str:
    """The same for inputs that differ only in case and spacing."""
    return digest_of_json(" ".join(unicodedata.normalize("NFC", task.input).casefold().split()))


def ordered(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: (fingerprint(task), task.id))


def seats(tasks: Iterable[Task]) -> dict[str, Seat]:
    """By id, in the order given."""
    return {task.id: Seat(str(task.split), fingerprint(task)) for task in tasks}


def distinct(seated: Mapping[str, Seat]) -> dict[str, list[str]]:
    """Each split's ids, with only the first of any duplicates. A task that is asked twice proves no more."""
    firsts: dict[Seat, str] = {}
    for key, seat in seated.items():
        firsts.setdefault(seat, key)
    return {split.value: [key for seat, key in firsts.items() if seat.split == split] for split in Split}


def digest_of(tasks: Iterable[Task]) -> str:
    rows = [[task.id, task.input, task.target, task.context, task.split] for task in tasks]
    return digest_of_json(sorted(map(digest_of_json, rows)))


def unsplit_digest_of(tasks: Iterable[Task]) -> str:
    return digest_of(replace(task, split=None) for task in tasks)


def split(
    tasks: Sequence[Task], seen: Mapping[str, Split] = {}, places: Mapping[str, str] = {}, *, carve: bool = False
) -> list[Task]:
    """Give a split to each task that has none. Duplicates stay together.

    `seen` holds earlier splits by fingerprint, and `places` says by id where each task stands in its file.
    With `carve`, tasks that are only train and locked get their dev split out of train.
    """
    groups: defaultdict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        groups[fingerprint(task)].append(task)
    given = _given(groups, places)
    carve = carve and set(given.values()) == {Split.TRAIN, Split.LOCKED} and len(given) == len(groups)
    open_to = [Split.TRAIN, Split.DEV] if carve else list(Split)
    if carve:
        given = {key: each for key, each in given.items() if each == Split.LOCKED}
    settled = {key: seen[key] for key in groups if seen.get(key) in open_to} | given
    labels = {key: min(task.target for task in group) for key, group in groups.items()}
    stratified = 2 * len(set(labels.values())) <= len(labels)
    free = sorted(groups.keys() - settled.keys(), key=lambda key: (labels[key] if stratified else "", key))
    settled |= zip(free, _deal(len(free), Counter(settled.values()), open_to), strict=True)
    return [replace(task, split=settled[key]) for key, group in groups.items() for task in group]


def _given(groups: Mapping[str, Sequence[Task]], places: Mapping[str, str]) -> dict[str, Split]:
    given, clashes = {}, []
    for key, group in groups.items():
        firsts = {task.split: task for task in reversed(group) if task.split}
        if len(firsts) > 1:
            named = (f"{places.get(task.id, task.id)} ({task.split})" for task in group if task in firsts.values())
            clashes.append(" and ".join(named))
        elif firsts:
            given[key] = next(iter(firsts))
    if clashes:
        more = f"; and {len(clashes) - _CLASHES_NAMED:,} more" if len(clashes) > _CLASHES_NAMED else ""
        raise Invalid(
            f"Duplicate inputs stand in different splits: {'; '.join(clashes[:_CLASHES_NAMED])}{more}. "
            "A task that was trained on proves nothing, so remove one of each or give both one split."
        )
    return given


def _deal(count: int, held: Counter[Split], splits: Sequence[Split]) -> list[Split]:
    """Splits for so many more tasks, spread so that any stretch of the list has its share of each."""
    hands: Counter[Split] = Counter()
    for _ in range(count):
        short = [each for each in splits if held[each] + hands[each] < LEAST[each]]
        weights = LEAST if short else SHARES
        hands[min(((held[each] + hands[each] + 0.5) / weights[each], each) for each in short or splits)[1]] += 1
    return [each for _, each in sorted(((n + 0.5) / hands[each], each) for each in hands for n in range(hands[each]))]
