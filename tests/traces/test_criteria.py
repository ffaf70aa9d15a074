import pytest

from traces.criteria import Criterion
from traces.goldens import Rules
from workspaces.errors import Invalid


@pytest.mark.parametrize(
    ("criterion", "met", "unmet"),
    [
        ({"kind": "equals", "value": "a\nb"}, " a\r\nb\n", "A\nb"),
        ({"kind": "contains", "value": "Straße"}, "In the STRASSE.", "In the street."),
        ({"kind": "pattern", "value": r"#\d+\b"}, "See #12.", "See #x."),
        ({"kind": "json_field", "path": "a.1", "value": 2}, '```json\n{"a": [1, 2.0]}\n```', '{"a": [2]}'),
        ({"kind": "json_field", "path": "a", "value": "yes"}, 'It is {"a": "yes"}.', "yes"),
        ({"kind": "json_field", "path": "a", "value": None}, '{"a": null}', "{}"),
        ({"kind": "number", "value": 1234.5}, "That is $1,234.50.", "That is 1,234."),
        ({"kind": "number", "value": 7}, "Gate 7", "Flight HAT007"),
        ({"kind": "number", "value": -4}, "It is \u22124 today", "In 3-4 days"),
        ({"kind": "number", "value": 0.3, "tolerance": 0.1}, "0.4", "0.41"),
        ({"kind": "number", "path": "sum", "value": 5}, '{"sum": "5 EUR"}', '{"sum": 6, "tax": 5}'),
    ],
)
def test_a_criterion_tells_answers_apart(criterion, met, unmet):
    assert Criterion(**criterion).is_met(met)
    assert not Criterion(**criterion).is_met(unmet)


@pytest.mark.parametrize(
    ("criterion", "answer", "value"),
    [
        ({"kind": "equals"}, "Done.", "Done."),
        ({"kind": "number"}, "It costs $1,200.", "1200"),
        ({"kind": "json_field", "path": "id"}, '{"id": "7"}', '"7"'),
    ],
)
def test_a_blank_value_comes_from_the_blessed_answer(criterion, answer, value):
    completed = Criterion(**criterion).completed_by(answer)
    assert completed.value == value
    assert completed.is_met(answer)


def test_a_blank_number_is_not_guessed_among_several():
    with pytest.raises(Invalid, match="holds 2 numbers"):
        Criterion(kind="number").completed_by("Order 7 cost 20.")


@pytest.mark.parametrize(
    ("criterion", "cause"),
    [
        ({"kind": "similar"}, "kind"),
        ({"kind": "contains"}, "needs a value"),
        ({"kind": "pattern", "value": "("}, "not a regular expression"),
        ({"kind": "json_field"}, "needs the path"),
        ({"kind": "number", "value": "NaN"}, "needs a number"),
        ({"kind": "number", "tolerance": -1}, "tolerance"),
        ("equals", "dictionary"),
    ],
)
def test_a_faulty_criterion_is_named_with_its_cause(criterion, cause):
    with pytest.raises(Invalid, match=f"Criterion 2.*{cause}"):
        Rules.read([{"kind": "equals"}, criterion])
