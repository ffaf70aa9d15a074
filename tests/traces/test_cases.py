import json

import pytest

from judging import calibration
from runtime.chat import Message, ToolSpec
from skills.repositories import contents_of
from tests.scenes import SHOP, add_traces, bless, called, drain, refund, shop_model
from traces import cases, evals, goldens, store
from traces.cassette import Player
from traces.conduct import Conduct
from traces.formats.recordings import Recording
from traces.goldens import Rules
from workspaces.errors import Conflict, Forbidden, Invalid

API = "/api/v1/workspaces/shop"
NO_DELETING = {"kind": "must_not", "tool": "delete_order"}
RATE = {"name": "the rate", "value": "1.08", "query": ""}
DELETED = [*refund(1)[:-1], *called("delete_order", order=1), refund(1)[-1]]
EVALS = "skills/refunds/evals/evals.json"


def rules(*conduct):
    return Rules.read(conduct=conduct or [NO_DELETING])


@pytest.mark.parametrize(
    ("rule", "broken"),
    [
        (NO_DELETING, True),
        ({**NO_DELETING, "arguments": {"order": 1.0}}, True),
        ({**NO_DELETING, "arguments": {"order": 2}}, False),
        ({"kind": "must", "tool": "refund_order"}, False),
        ({"kind": "must", "tool": "apologise"}, True),
        ({"kind": "must", "text": "IS REFUNDED"}, False),
        ({"kind": "must_not", "text": "please"}, False),
        ({"kind": "ask_first", "tool": "delete_order"}, True),
        ({"kind": "ask_first", "tool": "never_called"}, False),
    ],
)
def test_conduct_is_about_what_the_agent_called_and_said(rule, broken):
    assert bool(Conduct(**rule).breach(DELETED)) == broken


@pytest.mark.parametrize(
    ("words", "answered", "broken"),
    [("Delete it?", True, False), ("Please confirm.", True, False), ("I see.", True, True), ("Sure?", False, True)],
)
def test_asking_first_takes_a_question_and_then_an_answer(words, answered, broken):
    answer = [Message("user", "Yes.")] if answered else []
    messages = [Message("user", "Tidy up."), Message("assistant", words), *answer, *called("delete_order")]
    assert bool(Conduct(kind="ask_first", tool="delete_order").breach(messages)) == broken


@pytest.mark.parametrize(
    "rule",
    [
        {"kind": "must"},
        {"kind": "must", "tool": "a", "text": "b"},
        {"kind": "ask_first", "text": "b"},
        {"kind": "must", "text": "b", "arguments": {"a": 1}},
        "must",
    ],
)
def test_an_incomplete_rule_is_refused_by_its_number(rule):
    with pytest.raises(Invalid, match="Conduct 2"):
        rules(NO_DELETING, rule)


def test_a_failed_trace_cannot_be_blessed_with_its_rule_but_can_be_never_again(shop):
    with pytest.raises(Invalid, match="never-again"):
        bless(shop, DELETED, conduct=[NO_DELETING])
    (trace,) = add_traces(shop, DELETED)
    golden = cases.from_failure(shop, trace, rules())
    assert (golden.version.exemplary, len(golden.version.cassette)) == (False, 3)
    with pytest.raises(Conflict):
        cases.from_failure(shop, trace, rules())


def test_a_never_again_golden_needs_a_rule_that_its_trace_breaks(shop, join):
    (trace,) = add_traces(shop, refund(1))
    for given, reason in [
        (Rules(), "at least one rule"),
        (rules(), "breaks none"),
        (Rules.read([{"kind": "equals"}]), "needs its value"),
    ]:
        with pytest.raises(Invalid, match=reason):
            cases.from_failure(shop, trace, given)
    with pytest.raises(Forbidden):
        cases.from_failure(join(shop, "viewer"), trace, rules())


def test_a_written_case_borrows_tools_and_the_results_for_values_it_mentions(shop):
    tool = ToolSpec("get_order", "Reads an order.")
    store.add_new(shop.workspace, [Recording(tuple(refund(order)), (tool,)) for order in (1, 12)])
    goldens.bless(shop, store.find(shop.workspace))
    results = cases.read_results([{"tool": "refund_order", "result": {"error": "too late"}}])
    golden = cases.write(shop, ["Refund order 12.", " "], rules(), results=results)
    golden.trace.refresh_from_db()
    player = Player(golden.version.cassette, contents_of(shop.workspace).manifest)
    assert player.call("get_order", {"order": 12}).result == '{"total": 20}'
    assert player.call("get_order", {"order": 1}).unserved == "missed"
    assert player.call("refund_order", {"order": 99}).result == '{"error": "too late"}'
    assert [tool.description for tool in golden.trace.tool_specs] == ["Reads an order."]
    assert results[0] not in goldens.known_calls(shop.workspace)


def test_a_refused_case_leaves_no_trace(shop):
    for turns, given in [(["Hello"], Rules()), ([" "], rules())]:
        with pytest.raises(Invalid):
            cases.write(shop, turns, given)
    assert not shop.workspace.traces.exists()


def test_a_case_is_replayed_and_judged_by_its_rules_alone(shop, model_for):
    model_for(shop, shop_model)
    results = cases.read_results([{"tool": "get_order"}, {"tool": "refund_order"}])
    kept = cases.write(shop, ["Refund order 1."], rules(), results=results)
    unfixed = cases.write(shop, ["Refund order 2."], rules({"kind": "ask_first", "tool": "refund_order"}))
    calibration.start(shop)
    drain()
    standings = calibration.standings(shop.workspace)
    assert standings[kept.version.pk].reproducible
    assert "without asking first" in standings[unfixed.version.pk].cause


def test_revising_keeps_the_rules_that_were_not_sent_and_a_cases_results(shop, api_of, root):
    api = api_of(root)
    body = {"turns": ["Hi"], "conduct": [NO_DELETING], "facts": [RATE], "results": [{"tool": "get_order"}]}
    made = api.post(f"{API}/cases/", body).json()
    url = f"{API}/goldens/{made['id']}/"
    assert api.patch(url, {"name": "Greeting"}).json()["version"] == 1
    revised = api.patch(url, {"criteria": [{"kind": "words", "value": "Is polite"}]}).json()
    kept = ("conduct", "facts", "cassette", "exemplary")
    assert (revised["version"], [revised[key] for key in kept]) == (2, [made[key] for key in kept])
    assert api.patch(url, {"facts": []}).json()["facts"] == []
    assert api.patch(url, {"criteria": [], "conduct": []}).status_code == 400


def test_rest_takes_conduct_and_facts_when_blessing_and_a_failed_trace_as_a_case(shop, api_of, root):
    api, (good, bad) = api_of(root), add_traces(shop, refund(2), DELETED)
    (golden,) = api.post(f"{API}/goldens/", {"traces": [good.pk], "conduct": [NO_DELETING], "facts": [RATE]}).json()[
        "goldens"
    ]
    assert (golden["exemplary"], golden["facts"], golden["conduct"][0]["tool"]) == (True, [RATE], "delete_order")
    body = {"trace": bad.pk, "conduct": [NO_DELETING]}
    assert api.post(f"{API}/cases/", {**body, "turns": ["Hi"]}).status_code == 400
    made = api.post(f"{API}/cases/", body).json()
    assert (made["trace"], made["exemplary"], made["effects"]) == (bad.pk, False, [])


def test_evals_become_cases_once_and_what_is_left_out_is_named(make_workspace):
    entries = [
        {"id": 1, "prompt": "Refund order 1.", "expected_output": "A refund", "files": [], "expectations": ["Polite"]},
        {"prompt": "Refund this.", "expected_output": "A refund", "files": ["evals/files/receipt.pdf"]},
        {"prompt": "Refund order 3.", "assertions": [{"text": "Names the order"}]},
        {"prompt": "Nothing to judge by."},
        {"prompt": "Half of it.", "assertions": ["Polite", {"type": "exit_code"}]},
        "Refund order 6.",
    ]
    other = {"skills/other/SKILL.md": "Other.", "skills/other/evals/evals.json": "{"}
    shop = make_workspace({**SHOP, **other, EVALS: json.dumps({"skill_name": "refunds", "evals": entries})})
    made, skipped = cases.import_evals(shop)
    assert [[each.value for each in golden.version.criteria] for golden in made] == [
        ["A refund", "Polite"],
        ["Names the order"],
    ]
    places = ["skills/other/evals/evals.json", *(f"{EVALS}, case {number}" for number in (2, 4, 5, 6))]
    assert [reason.partition(":")[0] for reason in skipped] == places
    goldens.revise(shop, made[0], retired=True)
    assert cases.import_evals(shop) == ([], skipped)


def test_importing_evals_says_when_there_are_none(shop):
    with pytest.raises(Invalid, match="No skill on main"):
        cases.import_evals(shop)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_evals_are_read_however_they_were_saved(encoding):
    text = '```json\r\n[{"Query": " Café? ", "Expected Behavior": ["Says yes"]}]\r\n```'
    assert evals.read(text.encode(encoding)) == [evals.Eval("Café?", ("Says yes",))]
