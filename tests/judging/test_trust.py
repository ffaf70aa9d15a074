from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from judging.cascade import Bench, Tier, distrusted
from judging.trust import Standing, standing

UPHELD, OVERTURNED = [False], [True]
seeded = settings(derandomize=True, deadline=None, max_examples=50)
records = st.lists(st.booleans(), max_size=80)


def test_a_judge_is_new_until_28_passes_are_upheld():
    assert standing([]) == standing(UPHELD * 27) == Standing.NEW
    assert standing(UPHELD * 28) == Standing.TRUSTED


def test_a_new_judge_survives_one_overturned_pass_but_not_two():
    assert standing(OVERTURNED) == Standing.NEW
    assert standing(OVERTURNED * 2) == Standing.DISTRUSTED


def test_a_trusted_judge_survives_three_overturned_passes():
    assert standing(UPHELD * 28 + OVERTURNED * 3) == Standing.TRUSTED


@seeded
@given(records)
def test_no_record_survives_four_overturned_passes_in_a_row(record):
    assert standing(UPHELD * 500 + record + OVERTURNED * 4) == Standing.DISTRUSTED


@seeded
@given(records)
def test_56_upheld_passes_are_a_way_back_from_any_record(record):
    assert standing(record + OVERTURNED * 50 + UPHELD * 55) == Standing.DISTRUSTED
    assert standing(record + OVERTURNED * 50 + UPHELD * 56) == Standing.TRUSTED


def test_sound_judges_end_up_trusted_and_unsound_ones_do_not():
    def trusted(share):
        rng = Random(share)
        ends = [standing([rng.random() < share for _ in range(200)]) for _ in range(200)]
        return ends.count(Standing.TRUSTED) / len(ends)

    assert trusted(0.02) > 0.95
    assert trusted(0.15) < 0.05


def test_each_cheap_tier_stands_on_its_own_audits():
    audits = {Tier.SCREEN: OVERTURNED * 5, Tier.ADJUDICATE: OVERTURNED * 5}
    assert distrusted(audits) == {Tier.SCREEN}
    assert Bench.from_audits({}, audits).unproven == {Tier.CHECK}
    assert Bench.from_audits({}, {**audits, Tier.CHECK: UPHELD * 30}) == Bench({}, frozenset({Tier.SCREEN}))
