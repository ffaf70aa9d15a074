from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import cascade as benchmark
from judging.cascade import Bench, Opinion, Tier, View, judge
from judging.evidence import Outcome

SCREEN, CHECK, ADJUDICATE = Tier
SAME, BETTER, WORSE, UNSURE = View
THREE = {SCREEN: "small", CHECK: "medium", ADJUDICATE: "large"}
AUDITED, UNAUDITED = 0.05, 0.5


def heard(views, models=THREE, *, confidence=0.9, calls_match=True, draw=UNAUDITED, **bench):
    """A tier's view is the same in both orders, or a pair: golden first, replay first. Others must not be asked."""

    def ask(tier, swapped):
        view = views[tier]
        return Opinion(tier, swapped, view if isinstance(view, View) else view[swapped], confidence)

    return judge(ask, Bench(models, **bench), calls_match=calls_match, draw=draw)


def asked(judgement):
    return [opinion.tier for opinion in judgement.opinions]


@pytest.mark.parametrize(("confidence", "tier"), [(0.85, SCREEN), (0.8, CHECK), (0.79, ADJUDICATE), (0.49, None)])
def test_the_cheapest_tier_that_is_sure_enough_settles_a_pass(confidence, tier):
    assert heard(dict.fromkeys(Tier, SAME), confidence=confidence).settled_by == tier


def test_screen_is_not_asked_when_the_calls_differ():
    assert heard({CHECK: SAME}, calls_match=False).settled_by == CHECK


def test_screen_never_fails_a_pair():
    assert heard({SCREEN: WORSE, CHECK: SAME}).outcome == Outcome.PASS
    assert heard({SCREEN: WORSE}, {SCREEN: "small"}).outcome == Outcome.UNCERTAIN


def test_two_tiers_that_agree_fail_a_pair_with_one_dear_call():
    judgement = heard(dict.fromkeys(Tier, WORSE))
    assert (judgement.outcome, judgement.view, judgement.settled_by) == (Outcome.FAIL, WORSE, ADJUDICATE)
    assert asked(judgement) == [SCREEN, CHECK, ADJUDICATE]


def test_the_adjudicator_alone_cannot_fail_a_pair_but_can_pass_one():
    assert heard({SCREEN: WORSE, CHECK: UNSURE, ADJUDICATE: WORSE}).outcome == Outcome.UNCERTAIN
    assert heard({SCREEN: WORSE, CHECK: WORSE, ADJUDICATE: SAME}).outcome == Outcome.PASS


@pytest.mark.parametrize("bias", [(WORSE, BETTER), (BETTER, WORSE)])
@pytest.mark.parametrize("draw", [0.50005, 0.50015])
def test_judges_that_all_favour_one_position_settle_nothing(bias, draw):
    assert heard(dict.fromkeys(Tier, bias), draw=draw).outcome == Outcome.UNCERTAIN


def test_an_improvement_must_hold_in_both_orders():
    assert heard({SCREEN: BETTER}).view == BETTER
    assert heard({SCREEN: (SAME, BETTER)}).view == SAME


def test_an_upheld_audit_costs_one_call():
    judgement = heard({SCREEN: SAME, ADJUDICATE: SAME}, draw=AUDITED)
    assert (judgement.outcome, judgement.audited, judgement.overturned) == (Outcome.PASS, SCREEN, False)
    assert asked(judgement) == [SCREEN, SCREEN, ADJUDICATE]


@pytest.mark.parametrize(("check", "outcome"), [(WORSE, Outcome.FAIL), (SAME, Outcome.UNCERTAIN)])
def test_an_overturned_pass_is_not_a_pass(check, outcome):
    judgement = heard({SCREEN: SAME, CHECK: check, ADJUDICATE: WORSE}, draw=AUDITED)
    assert (judgement.outcome, judgement.audited, judgement.overturned) == (outcome, SCREEN, True)


def test_the_share_asked_for_is_audited_in_either_order():
    rng = Random(0)
    judgements = [heard(dict.fromkeys(Tier, SAME), draw=rng.random(), audit_share=0.2) for _ in range(2000)]
    orders = [each.opinions[-1].swapped for each in judgements if each.audited]
    assert len(orders) == pytest.approx(400, abs=50)
    assert sum(orders) / len(orders) == pytest.approx(0.5, abs=0.08)


def test_a_new_tier_earns_trust_loses_it_and_wins_it_back():
    rng, audits, models = Random(0), {SCREEN: []}, {SCREEN: "small", ADJUDICATE: "large"}

    def settlers(truth, pairs):
        def ask(tier, swapped):
            return Opinion(tier, swapped, SAME if tier == SCREEN else truth, 1)

        for _ in range(pairs):
            judgement = judge(ask, Bench.from_audits(models, audits), calls_match=True, draw=rng.random())
            if judgement.audited:
                audits[judgement.audited].append(judgement.overturned)
            yield judgement.settled_by

    assert SCREEN not in list(settlers(SAME, 28))
    assert SCREEN in list(settlers(SAME, 10))
    assert SCREEN not in list(settlers(WORSE, 200))[100:]
    recovering = list(settlers(SAME, 900))
    assert SCREEN not in recovering[:300]
    assert SCREEN in recovering[-10:]


@pytest.mark.parametrize(
    ("views", "outcome"), [(SAME, Outcome.PASS), (WORSE, Outcome.FAIL), ((SAME, WORSE), Outcome.UNCERTAIN)]
)
def test_one_model_gives_two_opinions_by_order(views, outcome):
    judgement = heard({ADJUDICATE: views}, dict.fromkeys(Tier, "only"), draw=AUDITED)
    assert (judgement.outcome, judgement.audited) == (outcome, None)


def test_with_no_model_every_pair_is_uncertain():
    judgement = heard({}, {})
    assert (judgement.outcome, judgement.view, judgement.settled_by) == (Outcome.UNCERTAIN, UNSURE, None)


def test_a_failed_audit_call_is_not_mistaken_for_a_pass():
    with pytest.raises(KeyError):
        heard({SCREEN: SAME}, draw=AUDITED)


@pytest.mark.parametrize("bad", [{"draw": 1}, {"draw": -0.1}, {"audit_share": 1.5}])
def test_shares_out_of_range_are_refused(bad):
    with pytest.raises(ValueError, match="must"):
        heard({}, **bad)


tiers = st.frozensets(st.sampled_from([SCREEN, CHECK]))
answers = st.tuples(st.sampled_from([SAME, WORSE, *View]), st.sampled_from([1, 1, 1, 0.82, 0.6, 0.2]))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    models=st.just(THREE) | st.dictionaries(st.sampled_from(Tier), st.sampled_from("abc")),
    script=st.fixed_dictionaries(dict.fromkeys(product(Tier, [False, True]), answers)),
    distrusted=tiers,
    unproven=tiers,
    calls_match=st.booleans(),
    draw=st.sampled_from([0.00005, 0.00015, 0.50005, 0.50015]),
)
def test_the_guarantees_hold_on_any_bench(models, script, distrusted, unproven, calls_match, draw):
    calls = []

    def ask(tier, swapped):
        calls.append((models[tier], swapped))
        return Opinion(tier, swapped, *script[tier, swapped])

    bench = Bench(models, distrusted, unproven=unproven)
    judgement = judge(ask, bench, calls_match=calls_match, draw=draw)

    assert len(calls) == len(set(calls)) == len(judgement.opinions)
    assert judgement.settled_by not in distrusted
    assert calls_match or SCREEN not in asked(judgement)
    if judgement.outcome == Outcome.PASS:
        assert {each.swapped for each in judgement.opinions if each.passes} == {False, True}
        assert not any(each.objects for each in judgement.opinions if each.tier == judgement.settled_by)
        assert not judgement.overturned
    if judgement.outcome == Outcome.FAIL:
        objections = [each for each in judgement.opinions if each.objects and each.tier != SCREEN]
        assert {each.swapped for each in objections} == {False, True}
        assert {each.tier for each in objections} == set(bench.seated) - {SCREEN}


def test_the_benchmark_maps_recorded_orders_onto_either_casting():
    first_shown_wins = {"label": 1, "judges": {"biased": [1, 2]}}
    cases = list(benchmark.cases_of(first_shown_wins, Random(0)))
    assert [case.regressed for case in cases] == [False, True]
    assert [case.views["biased"] for case in cases] == [(WORSE, BETTER)] * 2
