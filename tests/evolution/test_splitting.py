import random
from collections import Counter
from dataclasses import replace

import pytest

from evolution import splitting
from evolution.task import Split, Task
from workspaces.errors import Invalid


def tasks(count, labels=None, split=None, start=0):
    return [Task(f"t{n}", f"Question {n}", str(n % (labels or 10**6)), split=split) for n in range(start, count)]


def sizes(found):
    counts = Counter(task.split for task in found)
    return [counts[split] for split in Split]


def seen_in(found):
    return {splitting.fingerprint(task): task.split for task in found}


@pytest.mark.parametrize(("count", "expected"), [(18, [4, 8, 6]), (22, [8, 8, 6]), (100, [40, 30, 30])])
def test_the_least_sizes_are_filled_before_the_shares(count, expected):
    assert sizes(splitting.split(tasks(count))) == expected


def test_the_order_of_rows_has_no_say_and_any_change_shows_in_the_digest():
    given = tasks(40)
    first = splitting.split(given)
    assert splitting.digest_of(splitting.split(random.Random(1).sample(given, 40))) == splitting.digest_of(first)
    moved = next(split for split in Split if split != first[0].split)
    for change in ({"split": moved}, {"target": "other"}, {"context": {"a": 1}}, {"id": "x"}, {"input": "?"}):
        assert splitting.digest_of([replace(first[0], **change), *first[1:]]) != splitting.digest_of(first)


def test_each_of_a_few_labels_gets_its_share_of_each_split():
    found = splitting.split(tasks(200, labels=20))
    assert {tuple(sizes(task for task in found if task.target == str(label))) for label in range(20)} == {(4, 3, 3)}


@pytest.mark.parametrize("before", [1, 7, 12, 17])
def test_a_set_that_grows_keeps_its_splits_and_reaches_the_least_sizes(before):
    small = splitting.split(tasks(before))
    grown = splitting.split(tasks(18), seen_in(small))
    assert (grown[:before], sizes(grown)) == (small, [4, 8, 6])


def test_a_given_split_overrules_an_earlier_one():
    earlier = seen_in(tasks(5, split=Split.TRAIN))
    assert sizes(splitting.split(tasks(5, split=Split.DEV), earlier)) == [0, 5, 0]


def test_dev_is_carved_out_of_train_only_when_asked():
    given = tasks(70, split=Split.TRAIN) + tasks(80, split=Split.LOCKED, start=70)
    carved = splitting.split(given, seen_in(tasks(9, split=Split.LOCKED)), carve=True)
    assert (sizes(carved), carved[70:]) == ([40, 30, 10], given[70:])
    assert splitting.split(given) == given


def test_duplicates_stay_together_and_are_refused_across_given_splits():
    twins = [Task(f"twin{n}", f"  QUESTION\n{n} ") for n in range(30)]
    found = {task.id: task.split for task in splitting.split(tasks(30) + twins)}
    assert all(found[f"t{n}"] == found[f"twin{n}"] for n in range(30))
    clashing = [*tasks(2, split=Split.TRAIN), replace(twins[1], split=Split.LOCKED)]
    with pytest.raises(Invalid, match=r"line 3 \(train\) and line 9 \(locked\)"):
        splitting.split(clashing, places={"t1": "line 3", "twin1": "line 9"})
