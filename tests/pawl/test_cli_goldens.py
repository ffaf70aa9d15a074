"""The commands for rules, cases, coverage and patrols, against a real server."""

import json

from tests.pawl import test_cli
from tests.scenes import line, refund

site, folder, quick, name = test_cli.site, test_cli.folder, test_cli.quick, test_cli.name


def test_each_option_replaces_only_its_own_kind_of_rule(quick, name, tmp_path):
    (tmp_path / "more.jsonl").write_text(line(refund(2)))
    rules = ["--must-not", 'delete_order={"order": 2}', "--must", "refund_order", "--fact", "the fee=0"]
    quick("import", name, tmp_path / "more.jsonl", "--bless", *rules)
    golden = json.loads(quick("goldens", name, "--json").splitlines()[-1])["id"]
    row = json.loads(quick("golden", name, golden, "--must", "say=refunded", "--json"))
    assert [(rule["kind"], rule["arguments"], rule["text"]) for rule in row["conduct"]] == [
        ("must_not", {"order": 2}, ""),
        ("must", {}, "refunded"),
    ]
    shown = quick("golden", name, golden, "--must", "none")
    assert (shown.count("conduct"), "the fee" in shown) == (1, True)


def test_a_written_case_is_not_fixed_yet_after_a_patrol(quick, name):
    quick("case", name, "--input", "Refund order 5.", "--ask-first", "refund_order", "--result", "get_order=20")
    assert "2 replays, at a cost not known" in quick("patrol", name)
    assert "Main passed 1 of 2 replays" in quick("patrol", name, "--start")
    assert "not fixed yet" in quick("goldens", name)
    assert quick("alarms", name) == ""


def test_evals_coverage_and_trigger_prompts(quick, folder):
    cases = json.dumps({"evals": [{"prompt": "Refund order 1.", "expected_output": "A refund"}]})
    quick("init", "evaluated", folder({"skills/refunds/evals/evals.json": cases}))
    assert "refunds: not covered" in quick("coverage", "evaluated")
    assert "Imported 1 new case" in quick("evals", "evaluated")
    assert "used it: Refund order 1." in quick("coverage", "evaluated")
    listed = quick("triggers", "evaluated", "refunds", "--should", "Money back", "--should-not", "Hello")
    assert [row.split()[1] for row in listed.splitlines()] == ["WRONG", "right"]
    assert len(quick("triggers", "evaluated", "--remove", listed.split()[0]).splitlines()) == 1
