import json
from dataclasses import asdict
from itertools import cycle

import pytest

from judging.gate import (
    CALIBRATION,
    MAX_WAVES,
    Cause,
    Decision,
    Observation,
    Outcome,
    Policy,
    Purpose,
    RuledOut,
    Ruling,
    Thoroughness,
    calibration_wave,
    describe,
    next_step,
    reproducible,
)

P, F, U = Outcome.PASS, Outcome.FAIL, Outcome.UNCERTAIN


def passing(goldens, times=5):
    return {golden: [P] * times for golden in range(goldens)}


def run(history, *, new=None, old=None, policy=None, faulty=lambda wave, ask: False):
    """Drives the gate. `new` and `old` give a golden's outcomes, repeated in turn; the rest always pass."""
    news = {golden: cycle((new or {}).get(golden, [P])) for golden in history}
    olds = {golden: cycle((old or {}).get(golden, [P])) for golden in history}
    waves = []
    while not isinstance(step := next_step(history, waves, policy or Policy()), Ruling):
        waves.append(
            [
                Observation(
                    ask,
                    None if ask.purpose == Purpose.SCREEN else next(olds[ask.golden]),
                    None if ask.purpose == Purpose.CALIBRATE else next(news[ask.golden]),
                )
                for ask in step.asks
                if not faulty(len(waves), ask)
            ]
        )
    return step, waves


def spent(waves):
    return sum(seen.ask.cost for wave in waves for seen in wave)


SIZES = pytest.mark.parametrize("goldens", [1, 2, 3, 5, 20, 30, 500])
HISTORIES = pytest.mark.parametrize("cached", [0, 5, 20])


@SIZES
@HISTORIES
def test_a_neutral_edit_passes_in_one_wave_of_one_replay_a_golden(goldens, cached):
    ruling, waves = run(passing(goldens, cached))
    assert (ruling.decision, ruling.cause, ruling.suspects) == (Decision.PASS, Cause.CLEAR, ())
    assert ruling.counted == tuple(range(goldens))
    assert (len(waves), spent(waves)) == (1, goldens)


@SIZES
@HISTORIES
def test_breaking_one_golden_is_blocked_and_names_it(goldens, cached):
    ruling, waves = run(passing(goldens, cached), new={goldens - 1: [F]})
    assert (ruling.decision, ruling.cause) == (Decision.BLOCK, Cause.REGRESSION)
    assert ruling.suspects == (goldens - 1,)
    assert ruling.e_value >= 20
    assert spent(waves) <= goldens + 18


def test_breaking_everything_is_blocked_by_five_pairs():
    ruling, waves = run(passing(20), new={golden: [F] for golden in range(20)})
    assert ruling.decision == Decision.BLOCK
    assert sorted(ruling.suspects) == list(range(20))
    assert (len(waves), spent(waves)) == (2, 30)


def test_a_large_suite_does_not_hide_a_break_of_a_slightly_flaky_golden():
    history = {golden: [P] * 9 + [F] for golden in range(500)}
    assert run(history, new={7: [F]})[0].decision == Decision.BLOCK


def test_one_lucky_pass_among_failures_does_not_merge():
    assert run(passing(30, 20), new={0: [F, F, F, P] + [F] * 50})[0].decision == Decision.BLOCK


def test_one_unlucky_failure_is_forgiven():
    ruling, waves = run(passing(30), new={0: [F] + [P] * 50})
    assert ruling.decision == Decision.PASS
    assert spent(waves) <= 35


def test_a_smaller_alpha_takes_more_pairs():
    ruling, _ = run(passing(3), new={0: [F]}, policy=Policy(alpha=0.001))
    assert ruling.decision == Decision.BLOCK
    assert ruling.e_value >= 1000


def test_only_a_thorough_check_finds_a_golden_that_fails_every_other_time():
    history, new = passing(10, 20), {3: [P, F]}
    assert run(history, new=new)[0].decision == Decision.PASS
    ruling, _ = run(history, new=new, policy=Policy(Thoroughness.THOROUGH))
    assert (ruling.decision, ruling.suspects) == (Decision.BLOCK, (3,))


@SIZES
@HISTORIES
def test_an_answer_that_nothing_can_judge_is_held_soon(goldens, cached):
    ruling, waves = run(passing(goldens, cached), new={0: [U]})
    assert (ruling.decision, ruling.cause, ruling.suspects) == (Decision.WARN, Cause.UNCERTAIN, (0,))
    assert ruling.e_value == 1
    assert spent(waves) <= goldens + 12


def test_changing_every_answer_is_held_soon():
    ruling, waves = run(passing(20), new={golden: [U] for golden in range(20)})
    assert (ruling.cause, len(ruling.suspects)) == (Cause.UNCERTAIN, 20)
    assert spent(waves) <= 26


def test_a_changed_answer_does_not_hide_a_regression():
    ruling, _ = run(passing(10), new={0: [U], 1: [F]})
    assert (ruling.decision, ruling.suspects) == (Decision.BLOCK, (1,))


@pytest.mark.parametrize("outcome", [F, U])
def test_a_golden_that_main_never_passes_is_screened_once_and_not_counted(outcome):
    ruling, waves = run({**passing(3), 9: [outcome] * 5}, new={9: [outcome]}, old={9: [outcome]})
    assert (ruling.decision, ruling.counted) == (Decision.PASS, (0, 1, 2))
    assert [seen.ask.purpose for wave in waves for seen in wave if seen.ask.golden == 9] == [Purpose.SCREEN]


@pytest.mark.parametrize("others", [0, 3, 30])
def test_failing_where_main_was_only_uncertain_is_blocked(others):
    ruling, _ = run({**passing(others), 99: [U] * 5}, new={99: [F]}, old={99: [U]})
    assert (ruling.decision, ruling.suspects) == (Decision.BLOCK, (99,))


@pytest.mark.parametrize("history", [{}, {0: [F] * 5}, {0: [U] * 5}])
def test_without_a_golden_that_main_reproduces_the_edit_is_held(history):
    ruling, _ = run(history)
    assert (ruling.decision, ruling.cause) == (Decision.WARN, Cause.NO_GOLDENS)


def test_a_pass_needs_some_golden_to_have_passed():
    ruling, _ = run({0: [P] + [F] * 19}, new={0: [F]}, old={0: [F]})
    assert ruling.decision == Decision.WARN


@pytest.mark.parametrize("outcome", [F, U])
@pytest.mark.parametrize("cached", [3, 20])
@pytest.mark.parametrize(("goldens", "moved"), [(2, 1), (30, 1), (30, 2), (30, 20), (500, 400)])
def test_an_edit_is_not_blamed_for_what_changed_on_main(goldens, moved, cached, outcome):
    today = {golden: [outcome] for golden in range(moved)}
    ruling, _ = run(passing(goldens, cached), new=today, old=today)
    assert ruling.decision == Decision.PASS
    assert set(today) <= set(ruling.stale)
    assert ruling.counted == tuple(range(moved, goldens))


def test_one_golden_changing_on_main_leaves_the_other_histories_alone():
    assert run(passing(30), new={4: [F]}, old={4: [F]})[0].stale == (4,)


def test_a_change_on_main_does_not_excuse_a_regression():
    ruling, _ = run(passing(10), new={0: [F], 1: [F]}, old={0: [F]})
    assert (ruling.decision, ruling.suspects) == (Decision.BLOCK, (1,))


def test_suspicion_that_the_budget_cannot_confirm_is_held():
    ruling, waves = run(passing(5), new={2: [F]}, policy=Policy(budget=10))
    assert (ruling.decision, ruling.cause, ruling.suspects) == (Decision.WARN, Cause.OUT_OF_BUDGET, (2,))
    assert ruling.ruled_out == RuledOut()
    assert spent(waves) <= 10


def test_a_budget_too_small_to_screen_every_golden_holds_the_edit():
    assert run(passing(30), policy=Policy(budget=29))[0].cause == Cause.OUT_OF_BUDGET


def test_faulted_asks_are_asked_again():
    ruling, _ = run(passing(3, 0), new={0: [F]}, faulty=lambda wave, ask: wave % 2 == 0 and ask.golden == 0)
    assert ruling.decision == Decision.BLOCK


def test_a_golden_that_always_faults_holds_the_edit():
    ruling, waves = run(passing(3), faulty=lambda wave, ask: ask.golden == 0)
    assert (ruling.decision, len(waves)) == (Decision.WARN, MAX_WAVES)


def test_calibration_asks_only_for_what_is_missing():
    asks = calibration_wave({1: [], 2: [F] * (CALIBRATION - 1), 3: [P] * 20}).asks
    assert [ask.golden for ask in asks] == [1] * CALIBRATION + [2]
    assert {ask.purpose for ask in asks} == {Purpose.CALIBRATE}


@pytest.mark.parametrize(("outcomes", "expected"), [([P], None), ([F, U, F], False), ([F, F, P], True)])
def test_a_golden_is_reproducible_once_calibrated_and_seen_to_pass(outcomes, expected):
    assert reproducible(outcomes) is expected


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"alpha": 1}, {"budget": -1}, {"thoroughness": "very"}])
def test_a_senseless_policy_is_refused(settings):
    with pytest.raises(ValueError, match=r"(?i)alpha|budget|thoroughness"):
        Policy(**settings)


def test_a_pass_on_few_goldens_claims_nothing_about_diffuse_harm():
    assert describe(run(passing(2))[0].ruled_out) == (
        "The replays ruled out a complete break of any of the 2 goldens, "
        "but not a golden failing only some of the time or an overall fall in pass rates."
    )


def test_more_goldens_and_more_care_rule_out_more():
    some, many = (run(passing(goldens))[0].ruled_out for goldens in (10, 100))
    thorough = run(passing(10, 20), policy=Policy(Thoroughness.THOROUGH))[0].ruled_out
    assert many.diffuse_drop < some.diffuse_drop
    assert (some.not_halved, thorough.not_halved) == (0, 10)


def test_a_pass_admits_that_a_flaky_golden_may_be_broken():
    ruling, _ = run({**passing(10), 10: [P, F, F, F] * 5}, new={10: [F]})
    assert ruling.decision == Decision.PASS
    assert "10 of the 11 goldens" in describe(ruling.ruled_out)
    assert "not a break of the flaky golden" in describe(ruling.ruled_out)


def test_a_ruling_survives_json():
    ruling, _ = run(passing(30))
    stored = json.loads(json.dumps(asdict(ruling), allow_nan=False))
    assert RuledOut(**stored["ruled_out"]) == ruling.ruled_out
