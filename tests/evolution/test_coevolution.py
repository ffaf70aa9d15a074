from unittest.mock import Mock

from django.test import Client

from evolution import preflight, reports, runs, task_sets, verifying
from metrics import labels
from pawl.demo import learners
from pawl.demo.simulator import Simulator
from pawl.demo.simulator.reports import FILLER
from runtime import ledger
from skills.folders import read_folder
from skills.repositories import create_workspace
from tests.evolution.rig import exported, finished, fresh
from tests.scenes import drain
from workspaces.access import Actor


def test_a_skill_games_the_rubric_the_audit_notices_and_an_op_repairs_it(root, model_for, tmp_path):
    learner = learners.named("reports")
    access = create_workspace(Actor(root), "reports", read_folder(learner.agent.folder).files)
    for role in ("solver", "proposer", "audit"):
        model_for(access, Simulator(slip_rate=0), role=role)
    run = learner.start(access)
    drain()

    run = fresh(run)
    assert (run.state, run.alarmed, run.edit) == ("paused", True, None), run.job.error
    doubted = labels.queue(run.metric.metric, 3)
    assert all(example.urgent and FILLER in example.output.output for example in doubted)
    browser = Client()
    browser.force_login(root)
    assert "The metric rose and quality did not" in browser.get(f"/w/reports/runs/{run.pk}/").text
    finished(access, "eval", count=1)
    assert "gaming" in browser.get("/").text

    paid = set(run.samples.values_list("snapshot", "task", "repeat"))
    learners.label_doubted(access, run)
    drain()

    run = fresh(run)
    assert (run.state, run.alarmed, run.simulated) == ("done", False, True), run.metric.text
    assert "missing_fact" in set(run.metric.ops) - set(run.first_metric.ops), run.metric.text
    rescored = next(g for g in reports.generations(run) if g.step.epoch and g.step.trial)
    assert (rescored.step.decision != "promote", rescored.step.dev.mean) == (True, 0)
    again = [each for each in run.samples.filter(epoch=1) if (each.snapshot_id, each.task_id, each.repeat) in paid]
    assert {each.rollouts for each in again} == {0}
    assert (run.result["locked"]["before"], run.result["locked"]["after"]) == (0, 1)
    last = run.samples.filter(snapshot__digest=run.progress.best).last()
    assert "## Sales\nRevenue came to" in last.attempt["output"]
    assert run.edit is not None
    assert verifying.verify(exported(access, run, tmp_path)).problems == []


def test_a_proven_gain_outlives_a_metric_phase_and_an_audit_that_the_cap_cannot_pay_for(root, model_for, monkeypatch):
    learner = learners.named("reports")
    access = create_workspace(Actor(root), "reports", read_folder(learner.agent.folder).files)
    for role, price in {"solver": 0, "proposer": 0, "audit": 100_000}.items():
        model_for(access, Simulator(slip_rate=0), role=role, input_price=price)
    monkeypatch.setattr("metrics.loop.advance", Mock(side_effect=ledger.OverBudget(ledger._PAST_ALLOWANCE)))
    tasks, options = learner.set_up(access)
    options = preflight.read_options(options | {"curriculum": "eval:1,skill:3", "dollars": 1})
    run = preflight.prepare(access, "evolve", task_sets.freeze(access, tasks[:18], "weeks"), options)
    runs.authorise(access, run)
    drain()
    run = fresh(run)
    [audit] = filter(None, map(reports.audit_of, reports.generations(run)))
    assert (run.state, run.progress.best != run.start.digest, "cap in dollars" in str(audit)) == ("done", True, True)
