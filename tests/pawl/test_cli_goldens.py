"""The commands for rules, cases, coverage, patrols and metrics, against a live server."""

import json

import pytest

from tests.metrics.test_services import data_of, reports
from tests.pawl import commands, test_cli
from tests.scenes import bless, line, refund, shop_model
from workspaces.errors import PawlError

folder, quick = test_cli.folder, commands.quick


@pytest.fixture
def name(shop, model_for):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    return "shop"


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


def test_a_metric_asks_for_the_class_it_lacks_and_then_grades_files_and_traces(quick, name, tmp_path):
    def metric(command, *arguments):
        return [json.loads(row) for row in quick("metric", command, name, *arguments, "--json").splitlines()]

    outputs, labels = tmp_path / "outputs.jsonl", tmp_path / "labels.csv"
    outputs.write_bytes(data_of(reports(labelled=1, count=20, flaw="TODO")))
    with pytest.raises(PawlError, match="no output labelled fail"):
        metric("evolve", outputs, "--pack", "report")
    asked = metric("queue", "--count", 3)
    assert ["TODO" in row["output"] for row in asked] == [True] * 3
    labels.write_text("id,label\n" + "".join(f"{row['id']},no\n" for row in asked))
    assert metric("label", labels) == [{"added": 3}]
    assert "placeholder" in metric("evolve", "--rounds", 1)[0]["expression"]
    assert [row["verdict"] for row in metric("grade", outputs)] == ["pass", "fail"] * 10
    assert len(metric("grade", "--traces")) == 1
    assert metric("ops", "--define", '{"kind": "phrases", "phrases": ["news"]}')[0]["tally"]["fired"] > 0
    assert metric("use", "gate")[0]["gate"]["version"] == 1
    with pytest.raises(PawlError, match="no output labelled fail"):
        metric("evolve", "--traces", "--pack", "trace")
