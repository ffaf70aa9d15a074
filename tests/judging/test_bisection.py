from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.bisection import MAX_HUNKS, Culprit, Probe, Trial, next_step
from tests.skills.samples import quick


def search(fails, hunks=8, goldens=(7,), budget=20):
    trials = []
    while isinstance(step := next_step(hunks, goldens, trials, budget), tuple):
        assert step
        trials += [Trial(probe, fails(probe)) for probe in step]
        assert len(trials) <= budget
    return step, trials


@pytest.mark.parametrize(("hunks", "guilty"), [(2, 0), (2, 1), (3, 1), *((8, n) for n in range(8)), (100, 61)])
def test_one_harmful_hunk_is_named_and_the_rest_is_seen_to_pass(hunks, guilty):
    culprit, trials = search(lambda probe: guilty in probe.hunks, hunks)
    assert culprit == Culprit((guilty,), rest_passed=True)
    assert Trial(Probe(tuple(n for n in range(hunks) if n != guilty), 7), False) in trials


@pytest.mark.parametrize("unlucky", range(6))
def test_a_chance_failure_does_not_mislead(unlucky):
    replays = count()
    culprit, _ = search(lambda probe: next(replays) == unlucky or 5 in probe.hunks)
    assert culprit.hunks == (5,)


@pytest.mark.parametrize("harms", [any, all])
def test_two_hunks_are_both_named_whether_each_harms_or_only_the_pair(harms):
    culprit, _ = search(lambda probe: harms(hunk in probe.hunks for hunk in (2, 6)), budget=30)
    assert culprit == Culprit((2, 6), rest_passed=True)


@pytest.mark.parametrize("answer", [True, False, None])
def test_it_gives_up_when_the_hunks_make_no_difference(answer):
    assert search(lambda probe: answer)[0] is None


def test_it_gives_up_rather_than_guess_on_a_small_budget():
    assert search(lambda probe: 3 in probe.hunks, budget=3)[0] is None


def test_a_golden_that_keeps_faulting_gives_way_to_the_next():
    culprit, _ = search(lambda probe: None if probe.golden == 1 else 4 in probe.hunks, goldens=(1, 2))
    assert culprit.hunks == (4,)


def test_the_rest_has_not_passed_while_another_golden_fails_on_it():
    culprit, _ = search(lambda probe: probe.golden in probe.hunks, goldens=(1, 2))
    assert culprit == Culprit((1,), rest_passed=False)


def test_nothing_is_replayed_when_there_is_nothing_to_search():
    assert next_step(1, [7], []) == Culprit((0,), rest_passed=False)
    assert [next_step(0, [7], []), next_step(8, [], []), next_step(MAX_HUNKS + 1, [7], [])] == [None] * 3


@quick(25)
@given(st.integers(2, 9), st.integers(0, 20), st.randoms(use_true_random=False))
def test_any_answers_end_within_the_budget_whatever_their_order(hunks, budget, rng):
    end, trials = search(lambda probe: rng.choice([True, False, None]), hunks, (1, 2), budget)
    assert next_step(hunks, (1, 2), trials[::-1], budget) == end
    assert all(set(trial.probe.hunks) <= set(range(hunks)) for trial in trials)
