from dataclasses import replace

import pytest

from judging import questions
from pawl.demo.simulator import Simulator, lineup
from runtime.providers.structured import Shape

CAREFUL = replace(lineup.SOLVER, error_rate=0)
ORDER = "Shop: Bolt Store\nShipping: 4.00\nTotal: 29.50"


def ask(question, model=CAREFUL, **material):
    request = question.about(material)
    return Shape(request.schema).read(request, Simulator()(request, model)).data


@pytest.mark.parametrize(
    ("other", "better"),
    [
        ("That is 29.50 at Bolt Store, of which 4.00 is shipping.", ["neither", "neither"]),
        ("Shop: Bolt Store\nTotal: 29.50", ["a", "b"]),
        ("Shipping: 4.00\nTotal: 29.50", ["a", "b"]),
        (ORDER.replace("29.50", "31.00"), ["a", "b"]),
    ],
)
def test_it_judges_answers_from_outside_the_demo_alike_in_both_orders(other, better):
    results = ["cart: goods 25.50, shipping 4.00"]
    found = [
        ask(questions.OPINION, tool_results=results, answer_a=[a], answer_b=[b])["better"]
        for a, b in [(ORDER, other), (other, ORDER)]
    ]
    assert found == better


@pytest.mark.parametrize(
    ("after", "explained"),
    [("3 cost 7.50, at 2.50 each", "all"), ("3 cost 8.00, at 2.50 each", "part"), ("3 cost 9.00", "none")],
)
def test_a_changed_fact_explains_only_what_moved_with_it(after, explained):
    changes = [{"fact": "The price", "old": "2.00", "new": "2.50"}]
    found = ask(questions.ATTRIBUTION, changes=changes, before=["3 cost 6.00, at 2.00 each"], after=[after])
    assert found["explained"] == explained


def test_a_cheaper_judge_errs_more_often():
    errors = [
        sum(
            ask(questions.OPINION, model, answer_a=["Done."], answer_b=[f"Total: {n}"], user_turns=[str(n)])["better"]
            != "b"
            for n in range(400)
        )
        for model in lineup.JUDGES.values()
    ]
    assert errors[0] > errors[1] > errors[2] > 0
