import math
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import gate as benchmark
from bench.gate_agents import Edit, judge
from judging.gate import (
    HISTORY,
    MAX_WAVES,
    Ask,
    Decision,
    Observation,
    Outcome,
    Policy,
    Purpose,
    Ruling,
    Thoroughness,
    next_step,
)
from judging.statistics.betting import MAX_STAKE, e_value

P, F, U = Outcome.PASS, Outcome.FAIL, Outcome.UNCERTAIN
seeded = settings(derandomize=True, deadline=None, max_examples=120)

histories = st.one_of(st.just([P] * 5), st.lists(st.sampled_from(Outcome), max_size=HISTORY))
behaviours = st.lists(st.sampled_from(Outcome), min_size=1, max_size=4)
shares = st.floats(0, 1)


@seeded
@given(
    goldens=st.lists(st.tuples(histories, behaviours, behaviours), max_size=8),
    policy=st.builds(Policy, st.sampled_from(Thoroughness), st.none() | st.integers(0, 60)),
    faults=st.sampled_from([0, 0.3]),
    seed=st.integers(0, 1000),
)
def test_any_agent_gets_a_sound_ruling_within_the_budget(goldens, policy, faults, seed):
    rng = Random(seed)
    history = {golden: past for golden, (past, _, _) in enumerate(goldens)}
    waves, spent = [], 0
    while not isinstance(step := next_step(history, waves, policy), Ruling):
        assert step.asks
        assert len(waves) < MAX_WAVES
        assert spent + sum(ask.cost for ask in step.asks) <= policy.budget_for(len(goldens))
        assert all(0 <= ask.stake <= MAX_STAKE for ask in step.asks)
        waves.append(
            [
                Observation(
                    ask,
                    None if ask.purpose == Purpose.SCREEN else rng.choice(goldens[ask.golden][1]),
                    None if ask.purpose == Purpose.CALIBRATE else rng.choice(goldens[ask.golden][2]),
                )
                for ask in step.asks
                if rng.random() >= faults
            ]
        )
        spent += sum(seen.ask.cost for seen in waves[-1])

    assert step == next_step(dict(reversed(history.items())), [wave[:] for wave in waves], policy)
    assert 0 <= step.harm_chance <= 1
    assert (step.decision == Decision.BLOCK) == (step.e_value >= 1 / policy.alpha)
    if step.decision == Decision.BLOCK:
        assert step.suspects
        assert all(F in goldens[golden][2] for golden in step.suspects)
    if step.decision == Decision.PASS:
        passed = {seen.ask.golden for wave in waves for seen in wave if seen.new == P}
        assert passed & set(step.counted)
        assert {g for g, (past, old, _) in enumerate(goldens) if set(past + old) == {P}} <= passed


@seeded
@given(old_fails=shares, kept=shares, old_unclear=shares, new_unclear=shares, stake=st.floats(0, MAX_STAKE))
def test_no_bet_gains_on_average_unless_the_edit_fails_more(old_fails, kept, old_unclear, new_unclear, stake):
    def chances(fails, unclear):
        return {F: fails, U: (1 - fails) * unclear, P: (1 - fails) * (1 - unclear)}

    old, new = chances(old_fails, old_unclear), chances(old_fails * kept, new_unclear)
    ask = Ask(0, Purpose.PAIR, stake)
    mean = sum(old[a] * new[b] * e_value([Observation(ask, a, b)]) for a, b in product(Outcome, repeat=2))
    assert mean <= 1 + 1e-12


@pytest.mark.parametrize("rate", [0.3, 0.5, 0.7])
def test_a_history_that_flatters_main_cannot_push_false_blocks_past_alpha(rate):
    # A large alpha, so that false blocks are common enough to count.
    policy, rng, edits = Policy(alpha=0.3, budget=40), Random(rate), 200
    history = {golden: [P] * HISTORY for golden in range(3)}
    edit = Edit(cached=[1.0] * 3, old=[rate] * 3, new=[rate] * 3)
    blocked = sum(judge(edit, history, policy, rng).ruling.decision == Decision.BLOCK for _ in range(edits))
    assert 0 < blocked <= policy.alpha * edits


def test_the_e_value_stays_finite_however_long_the_game():
    ask = Ask(0, Purpose.PAIR, MAX_STAKE)
    assert math.isfinite(e_value([Observation(ask, P, F)] * 5000))
    assert e_value([Observation(ask, F, P)] * 5000) > 0


def test_the_benchmark_reports_every_case_and_repeats_itself():
    report = benchmark.report(edits=2, seed="test", jobs=1)
    assert all(case.name in report for case in benchmark.CASES)
    assert report == benchmark.report(edits=2, seed="test", jobs=1)
