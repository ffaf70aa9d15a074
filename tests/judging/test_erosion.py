from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import erosion as benchmark
from bench import gate_agents
from judging.erosion import Sample, watch


def replays(merges, rates, *, times=1, scheduled=False, seed=0):
    rng = Random(f"{seed}/{merges}/{rates}")
    return [
        Sample(merge, golden, rng.random() < rate, scheduled)
        for merge in merges
        for _ in range(times)
        for golden, rate in rates.items()
    ]


def everyone(rate, goldens=range(10)):
    return dict.fromkeys(goldens, rate)


def one_at(*stretches):
    """Golden 7 through (merges, rate) stretches, among steady others."""
    return [s for merges, rate in stretches for s in replays(merges, everyone(0.95) | {7: rate}, times=3)]


def test_nothing_is_flagged_without_a_drop():
    assert watch([]) == []
    assert watch(replays(range(20), everyone(1) | {3: 0})) == []
    assert watch(replays(range(20), everyone(0.4)) + replays(range(20, 40), everyone(0.95))) == []


def test_a_partial_drop_names_its_golden_and_merge():
    (alarm,) = watch(one_at((range(20), 0.95), (range(20, 50), 0.5)))
    assert (alarm.golden, alarm.unchanged_main) == (7, False)
    assert 15 <= alarm.first_merge <= 20 <= alarm.last_merge <= 25
    assert (alarm.before, alarm.after) == pytest.approx((0.95, 0.5), abs=0.1)


def test_merges_that_never_replayed_the_golden_are_all_suspects():
    (alarm,) = watch(replays([3], {7: 1}, times=30) + replays([9], {7: 0}, times=30))
    assert (alarm.first_merge, alarm.last_merge) == (4, 9)


def test_two_steps_down_are_both_in_the_range():
    (alarm,) = watch(one_at((range(30), 1), (range(30, 60), 0.5), (range(60, 90), 0)))
    assert alarm.first_merge <= 30 < 60 <= alarm.last_merge + 1
    assert alarm.before - alarm.after > 0.9


def test_slow_erosion_is_one_alarm_over_many_merges():
    (alarm,) = watch([s for m in range(51) for s in replays([m], everyone(0.95 * 0.99**m, range(60)))])
    assert (alarm.golden, alarm.unchanged_main) == (None, False)
    assert alarm.last_merge - alarm.first_merge >= 25


def test_a_golden_that_fell_much_further_than_the_rest_keeps_its_alarm():
    samples = replays(range(40), everyone(0.95)) + replays(range(40, 80), everyone(0.7) | {7: 0})
    assert [alarm.golden for alarm in watch(samples)] == [None, 7]


def test_a_drop_between_replays_of_one_commit_blames_no_merge():
    samples = replays(range(6), everyone(0.95)) + replays([5], everyone(0.95), times=4, scheduled=True)
    samples += replays([5], everyone(0.4), times=4, scheduled=True) + replays(range(6, 9), everyone(0.4))
    (alarm,) = watch(samples)
    assert (alarm.golden, alarm.first_merge, alarm.last_merge, alarm.unchanged_main) == (None, 5, 5, True)


def test_a_lucky_replay_at_the_gate_does_not_acquit_a_merge():
    samples = replays(range(41), {7: 1}) + replays([40], {7: 0}, times=10, scheduled=True)
    (alarm,) = watch(samples)
    assert (alarm.last_merge, alarm.unchanged_main) == (40, False)


def test_an_alarm_clears_on_recovery_and_returns_with_the_next_drop():
    dip = [(range(30), 0.95), (range(30, 60), 0.3), (range(60, 70), 1)]
    assert watch(one_at(*dip[:2]))
    assert watch(one_at(*dip)) == []
    (alarm,) = watch(one_at(*dip, (range(70, 75), 0)))
    assert alarm.first_merge <= 70 <= alarm.last_merge


def test_half_a_recovery_keeps_the_alarm():
    (alarm,) = watch(one_at((range(30), 1), (range(30, 40), 0), (range(40, 70), 0.5)))
    assert alarm.after == pytest.approx(0.5, abs=0.15)


def test_a_pooled_alarm_clears_on_recovery():
    fallen = replays(range(20), everyone(0.95)) + replays(range(20, 40), everyone(0.6))
    assert watch(fallen)
    assert watch(fallen + replays(range(40, 50), everyone(0.95))) == []


def test_losing_an_improvement_is_a_drop():
    (alarm,) = watch(one_at((range(60), 0.3), (range(60, 90), 1), (range(90, 97), 0.3)))
    assert alarm.first_merge <= 91 <= alarm.last_merge + 1


def test_retiring_easy_goldens_and_adding_hard_ones_is_no_drop():
    assert watch(replays(range(40), everyone(0.98)) + replays(range(30, 70), everyone(0.4, range(10, 30)))) == []


def test_a_late_replay_of_an_old_commit_counts_for_that_commit():
    assert watch(replays([0], {7: 0}) + replays([1], {7: 1}, times=30) + replays([0], {7: 0}, times=30)) == []


def test_false_alarms_stay_rare_over_long_streams_of_looks():
    def flagged(seed):
        rng = Random(seed)
        samples = replays(range(200), {golden: gate_agents.noisy(rng) for golden in range(3)}, seed=seed)
        return any(watch(samples[:end]) for end in range(30, len(samples) + 1, 30))

    assert sum(map(flagged, range(60))) <= 3


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.sets(st.integers(0, 5)), st.sampled_from([0, 0.5, 1]), st.booleans()),
        max_size=8,
    )
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_alarm_is_a_drop_within_the_merges_seen(stretches):
    samples = [
        sample
        for merge, goldens, rate, scheduled in stretches
        for sample in replays([merge], everyone(rate, goldens), times=15, scheduled=scheduled)
    ]
    for alarm in watch(samples):
        merges = [sample.merge for sample in samples if alarm.golden in (None, sample.golden)]
        assert 0 <= alarm.after < alarm.before <= 1 + 1e-9
        assert min(merges) <= alarm.first_merge <= alarm.last_merge <= max(merges)
        assert alarm.first_merge == alarm.last_merge or not alarm.unchanged_main


def test_erosion_that_the_real_gate_merges_is_flagged():
    stream = benchmark.follow((benchmark.Case.EROSION, gate_agents.steady, 0), seed="test")
    assert set(stream.catches) == set(benchmark.Schedule)
