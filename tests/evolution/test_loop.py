from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.memory_world import MemoryWorld
from evolution import acceptance, curriculum, outcomes, plans, scores
from evolution.acceptance import Trial, sequential
from evolution.observing import Observation
from evolution.options import Options
from evolution.scores import Ask
from workspaces.errors import Invalid

DEV = [f"dev {n}" for n in range(60)]


def ruled(rates, *, best="start", repeats=1, dice=None, rule="sequential"):
    """The ruling on "new", and the rollouts that it took. A rate is a chance of passing, or a function of the ask."""
    dice, seen = dice or Random(0), {}

    def look(asks):
        for ask in asks:
            rate = rates[ask.candidate]
            seen.setdefault(ask, rate(ask) if callable(rate) else float(dice.random() < rate))
        return {ask: seen[ask] for ask in asks}

    trial = Trial(candidate="new", current=best, best=best, start="start", tasks=60, repeats=repeats, error_rate=0.05)
    return acceptance.decide(trial, DEV, look, Options(scorer="exact", acceptance=rule)), len(seen)


def splits(train=20, dev=12, locked=8):
    sizes = {"train": train, "dev": dev, "locked": locked}
    return {name: [f"{name} {n}" for n in range(size)] for name, size in sizes.items()}


def test_a_plain_winner_or_loser_is_settled_in_the_first_wave():
    assert [(r.decision, cost) for r, cost in (ruled({"new": 1, "start": 0}), ruled({"new": 0, "start": 1}))] == [
        ("promote", 20),
        ("drop", 20),
    ]


def test_a_candidate_that_beats_the_start_but_not_the_best_is_not_promoted():
    ruling, _ = ruled({"new": 1, "start": 0, "best": 1}, best="best")
    assert (ruling.decision, ruling.proven) == ("keep", True)


def test_trying_one_lucky_task_again_proves_nothing():
    ruling, _ = ruled({"new": lambda ask: float(ask.task in DEV[:3]), "start": 0}, repeats=3)
    assert ruling.decision == "keep"


def test_small_steady_gains_in_a_graded_score_are_proven():
    assert ruled({"new": lambda ask: 0.65, "start": lambda ask: 0.6})[0].decision == "promote"


def test_the_sequential_rule_holds_its_error_rate_where_the_band_does_not():
    dice = Random(1)
    promoted = {
        rule: sum(
            ruled({"new": 0.5, "start": 0.5}, repeats=2, dice=dice, rule=rule)[0].decision == "promote"
            for _ in range(200)
        )
        for rule in ("sequential", "band")
    }
    assert promoted["sequential"] <= 10 < 40 < promoted["band"]


@pytest.mark.parametrize(
    ("rule", "new", "decision"),
    [
        ("band", [0.52], "promote"),
        ("band", [0.51], "drop"),
        ("passes", [0.7, 0.6, 0.65], "promote"),
        ("passes", [0.3, 0.55, 0.6], "keep"),
        ("passes", [0.3, 0.35, 0.4], "drop"),
    ],
)
def test_the_other_two_rules_decide_as_published(rule, new, decision):
    rates = {"new": lambda ask: new[ask.repeat], "start": lambda ask: 0.5}
    assert ruled(rates, rule=rule, repeats=len(new))[0].decision == decision


@settings(max_examples=30)
@given(st.lists(st.integers(-3, 3), max_size=8))
def test_the_sign_flip_chance_is_exact(margins):
    sums = [sum(map(int.__mul__, signs, margins)) for signs in product((1, -1), repeat=len(margins))]
    assert sequential.chance_of(margins) == pytest.approx(sum(total >= sum(margins) for total in sums) / len(sums))


def test_the_chance_for_many_tasks_is_close_to_the_exact_one():
    assert sequential.chance_of([1] * 166 + [-1] * 135) == pytest.approx(0.0418, abs=0.001)


@settings(max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_intervals_hold_their_means_and_stay_in_range(values):
    level, gain = scores.level(values), scores.gain([2 * value - 1 for value in values])
    assert 0 <= level.low <= level.mean <= level.high <= 1
    assert -1 <= gain.low <= gain.mean <= gain.high <= 1
    assert gain.low < gain.high


@settings(max_examples=25)
@given(st.integers(0, 300), st.integers(0, 999), st.sampled_from(["sequential", "passes", "band"]), st.integers(1, 6))
def test_no_run_passes_its_budget_or_reads_a_locked_task_early(extra, seed, rule, batch):
    dice, options = Random(seed), Options(scorer="exact", seed=seed, acceptance=rule, batch=batch)
    options = options.model_copy(update={"budget": plans.least_budget(options) + extra})
    asked = []

    def score(ask):
        asked.append(ask.task.split()[0])
        return float(dice.random() < 0.2 + 0.25 * ask.candidate.count("+"))

    def rewrite(parent, failed):
        assert all(ask.task.startswith("train") for ask in failed)
        return parent + dice.choice("+-=")

    MemoryWorld(score, rewrite).run(options, "start", splits())
    assert len(asked) <= options.budget
    assert set(asked[asked.index("locked") :]) == {"locked"}


def test_small_gains_add_up_and_a_harmful_edit_is_left_out():
    ideas = iter(["0", "harm", "1", "2", "3"])

    def score(ask):
        topic = int(ask.task.split()[1]) % 5
        return float("harm" not in ask.candidate and (topic == 4 or str(topic) in ask.candidate))

    def rewrite(parent, failed):
        return f"{parent} {'harm' if next(ideas, '') == 'harm' else int(failed[0].task.split()[1]) % 5}"

    world = MemoryWorld(score, rewrite)
    best = world.run(Options(scorer="exact", budget=400), "start", splits())
    assert sorted(best.split()) == ["0", "1", "2", "3", "start"]
    assert world.steps[-1].note == "No training task fails."


def test_a_candidate_that_an_early_trial_left_in_doubt_has_the_last_trial_too():
    def score(ask):
        return float("fix" in ask.candidate or ask.task in ("dev 0", "dev 1"))

    world = MemoryWorld(score, lambda parent, failed: f"{parent} fix")
    world.run(Options(scorer="exact", budget=100), "start", splits(dev=8))
    assert [step.decision for step in world.steps if step.trial][-1] == "promote"


def test_a_stalled_search_builds_on_a_candidate_of_the_frontier():
    def score(ask):
        is_odd = int(ask.task.split()[1]) % 4 == 1
        return float(
            "trade" in ask.candidate if is_odd else ask.candidate.count("trade") <= ask.candidate.count("mend")
        )

    ideas = iter(["trade"])
    world = MemoryWorld(score, lambda parent, failed: f"{parent} {next(ideas, 'mend')}")
    assert world.run(Options(scorer="exact", budget=600), "start", splits(dev=40)) == "start trade mend"


def test_a_view_chooses_what_is_shown():
    seen = Observation([Ask("c", "failed")], [Ask("c", "passed"), Ask("c", "passed too")])
    shown = {view: [ask.task for ask in seen.shown(view, 2)] for view in ("normal", "fail_only", "success_only")}
    assert shown == {"normal": ["failed", "passed"], "fail_only": ["failed"], "success_only": ["passed", "passed too"]}


def test_regressions_are_listed_though_the_mean_rose():
    old, new = {"a": [1], "b": [0], "c": [0]}, {"a": [0, 1], "b": [1], "c": [1], "d": [0]}
    assert outcomes.regressions(old, new) == [{"task": "a", "before": 1, "after": 0.5, "tries": [1, 2]}]


def test_a_curriculum_is_read_as_people_write_it():
    def read(text):
        return curriculum.phases(Options(scorer="metric", curriculum=text))

    assert read(" Eval: 15; skills:25,") == [(True, 15), (False, 25)]
    for text in ("eval:3", "skill", "skill:0", "eval:x,skill:1", ","):
        with pytest.raises(Invalid):
            read(text)
