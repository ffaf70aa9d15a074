import hashlib
import json
import shutil

import pytest
from django.test import Client

from evolution import evidence, preflight, reports, runs, sampling, task_sets, verifying
from evolution.models import Sample
from evolution.strategies.exemplar import Exemplar
from runtime.jobs import lifecycle, worker
from runtime.jobs.context import Interrupted
from runtime.models import Job, ModelCall
from skills import acting, edits
from skills.repositories import contents_of, repository_of
from tests.evolution.rig import PETS, SKILL, editing, exported, finished, fresh, prepared, solver, tasks_csv
from tests.model_server import Failure
from tests.scenes import drain, run_next
from workspaces.access import Actor
from workspaces.errors import Conflict, Forbidden, Invalid
from workspaces.tokens import issue


@pytest.fixture
def pets(make_workspace):
    return make_workspace(PETS, "pets")


def rewritten(folder, name, change):
    """Change a file's rows, and put every hash right, as a careful forger would."""
    path = folder / name
    if name != evidence.RECEIPT:
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        change(rows)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    receipt = json.loads((folder / evidence.RECEIPT).read_text())
    if name == evidence.RECEIPT:
        change(receipt)
    else:
        receipt["files"][name] = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / evidence.RECEIPT).write_bytes(text := json.dumps(receipt).encode())
    (folder / evidence.SEAL).write_text(f"{hashlib.sha256(text).hexdigest()}  {evidence.RECEIPT}\n")


def test_a_run_proves_a_gain_submits_it_and_leaves_evidence_that_shows_any_change(pets, model_for, api_of, tmp_path):
    model = model_for(pets, solver, input_price=1)
    broken = editing("def broken(:", path="skills/pets/tool.py")
    proposer = model_for(pets, broken, editing("Be polite."), editing("A pet is a dog or a cat."), role="proposer")
    run = finished(pets, strategy="reflect", budget=70)

    assert run.state == "done", run.job.error
    assert run.result["locked"] | {"interval": 0} == {"before": 0, "after": 1, "tasks": 6, "interval": 0}
    assert run.result["locked"]["interval"][0] > 0
    assert len(model.requests) == run.rollouts <= 70
    steps = reports.generations(run)
    assert [(g.tag, g.step.decision) for g in steps[:2]] == [(None, "drop"), (1, "drop")]
    assert steps[-1].step.best == steps[2].step.candidate
    assert repository_of(pets.workspace).resolve("refs/tags/evo-2") == steps[2].commit
    held_out = run.task_set.tasks.exclude(split="train")
    assert not [t for t in held_out for asked in proposer.requests if t.task.input in json.dumps(asked.body)]
    assert (run.edit.state, b"a dog or a cat" in contents_of(pets.workspace).files[SKILL].data) == ("held", False)
    assert "runs read" not in str(run.preflight["warnings"])
    assert "1 run read these locked tasks" in str(prepared(pets).preflight["warnings"])

    browser, api = Client(), api_of(pets.actor.user)
    browser.force_login(pets.actor.user)
    other = prepared(pets)
    for page in (
        "",
        f"{run.pk}/",
        f"{run.pk}/?live",
        f"{run.pk}/generations/1/",
        f"compare/?run={run.pk}&run={other.pk}",
    ):
        assert browser.get(f"/w/pets/runs/{page}").status_code == 200
    assert "evo-2" in browser.get(f"/w/pets/runs/{run.pk}/").text
    said = api.get(f"/api/v1/runs/{run.pk}/").json()
    assert (said["promoted"], said["locked"]["after"], said["edit"]) == (True, 1, 1)
    agent = api_of(pets.actor.user, purpose="agent")
    assert agent.get(f"/api/v1/workspaces/pets/runs/{run.pk}/evidence/").status_code == 403
    samples = agent.get(f"/api/v1/workspaces/pets/runs/{run.pk}/samples/").json()["results"]
    assert {sample["split"] for sample in samples} == {"train"}
    assert pets.workspace.traces.count() == len(samples)

    sound = exported(pets, run, tmp_path / "sound")
    report = verifying.verify(sound)
    assert (report.problems, report.scores, report.receipt) == ([], run.rollouts, run.receipt)

    def problems_after(change):
        shutil.copytree(sound, copy := tmp_path / str(len(list(tmp_path.iterdir()))))
        change(copy)
        return " ".join(verifying.verify(copy).problems)

    for path in (path.relative_to(sound) for path in sound.rglob("*") if path.is_file()):
        assert problems_after(lambda copy, path=path: (copy / path).write_bytes((copy / path).read_bytes() + b" "))
        assert "missing" in problems_after(lambda copy, path=path: (copy / path).unlink())
    for name, change, problem in [
        (evidence.SAMPLES, lambda rows: rows[0].update(score=1), "earns 0"),
        (evidence.SAMPLES, lambda rows: rows.pop(), "needs a score"),
        (evidence.SAMPLES, lambda rows: rows.append(rows[-1] | {"rollouts": 0}), "second go"),
        (evidence.RECEIPT, lambda receipt: receipt["preflight"]["tasks"].update(locked=5), "another part"),
        (evidence.LEDGER, lambda rows: rows[1].update(decision="keep"), "generation 2"),
        (evidence.LEDGER, lambda rows: rows[1]["finish"].update(kept=True), "generation 2"),
        (evidence.TASKS, lambda rows: rows[0].update(target="fish"), "not those that the preflight pinned"),
        (evidence.CANDIDATES, lambda rows: rows[-1]["files"].pop(SKILL), "not those that were scored"),
        (evidence.RECEIPT, lambda receipt: receipt["result"]["locked"].update(before=0.5), "“locked”"),
    ]:
        assert problem in problems_after(lambda copy, name=name, change=change: rewritten(copy, name, change))


def test_preflight_calls_no_model_and_refuses_what_could_not_work(pets, model_for, join):
    with pytest.raises(Invalid, match="No model is set for the solver"):
        prepared(pets)
    model = model_for(pets, solver, input_price=1)
    for options, cause in [
        ({"count": 12}, "needs at least 17 different tasks"),
        ({"budget": 10}, "takes at least 38"),
        ({"budget": 200_001}, "budget is wrong"),
        ({"generations": 1_001}, "generations is wrong"),
        ({"curriculum": "eval:101,skill:1"}, "from 1 to 100"),
        ({"curriculum": "eval:2,skill:2"}, "needs the metric scorer"),
        ({"strategy": "reflect"}, "proposer role"),
        ({"kind": "eval", "budget": 5}, "takes 20 rollouts"),
    ]:
        with pytest.raises(Invalid, match=cause):
            prepared(pets, **options)

    run = prepared(pets)
    drain()
    assert (run.state, model.requests, pets.workspace.jobs.count()) == ("ready", [], 0)
    assert run.preflight["estimate"]["dollars"] > 0
    agent = Actor(pets.actor.user, issue(pets.actor, purpose="agent")[0]).open("pets")
    for access in (agent, join(pets, "viewer")):
        with pytest.raises(Forbidden):
            runs.authorise(access, run)

    runs.authorise(pets, run)
    with pytest.raises(Conflict, match="is running"):
        runs.authorise(pets, fresh(run))
    waiting = prepared(pets)
    model_for(pets, solver, model="another")
    with pytest.raises(Conflict, match="has changed: solver model"):
        runs.authorise(pets, waiting)
    drain()
    assert (fresh(run).state, fresh(run).rollouts) == ("failed", 0)

    waiting = prepared(pets)
    edit = edits.submit_changes(pets, {"memory/note.md": "New."})
    drain()
    acting.approve(pets, edit)
    with pytest.raises(Conflict, match="has changed: main"):
        runs.authorise(pets, waiting)


def test_a_run_goes_on_after_a_pause_an_outage_and_a_lost_worker_and_pays_once(pets, model_for, monkeypatch):
    is_down = []

    def flaky(request):
        if is_down:
            raise Failure(401, "The key was revoked.")
        return solver(request)

    model = model_for(pets, flaky)
    run = prepared(pets, "eval", budget=21)
    runs.authorise(pets, run)
    for _ in range(4):
        run_next()
    runs.pause(pets, run)
    drain()
    assert (fresh(run).state, fresh(run).rollouts, len(model.requests)) == ("paused", 3, 3)

    is_down.append(True)
    runs.resume(pets, fresh(run))
    drain()
    assert (fresh(run).state, fresh(run).rollouts) == ("failed", 3)
    assert "The key was revoked" in reports.sentence(fresh(run))

    is_down.clear()
    runs.resume(pets, fresh(run))
    run_next()
    with monkeypatch.context() as patch:
        patch.setattr(sampling, "_skills", lambda kit: (_ for _ in ()).throw(Interrupted))
        for _ in range(2):
            worker.run(lifecycle.ready().earliest("pk").pk)
    drain()
    run = fresh(run)
    # Two rollouts were lost, and the budget had room for one.
    assert (run.state, run.rollouts, len(model.requests) - sampling.OUTAGE) == ("done", 21, 21)
    assert (run.result["tasks"], run.result["unscored"], run.result["score"]) == (19, 1, 0)
    assert reports.sentence(run).endswith("The budget left 1 more task unscored.")
    assert (prepared(pets, "eval").budget, prepared(pets, "eval", tries=5).budget) == (40, 132)


def test_tasks_that_the_provider_always_refuses_are_left_unscored_and_stop_nothing(pets, model_for):
    def filtering(request):
        if request.messages[-1].text.split()[1] != "0":
            raise Failure(400, "The content filter refused it.")
        return "dog"

    model_for(pets, filtering)
    run = finished(pets, "eval", count=4)
    assert (run.state, run.result["score"], run.result["unscored"]) == ("done", 1, 3)


def test_a_run_that_scores_nothing_fails_with_the_cause_and_the_next_step(pets, model_for):
    def refusing(request):
        raise Failure(400, "The content filter refused it.")

    model_for(pets, refusing)
    run = finished(pets, "eval", count=3)
    assert run.state == "failed"
    assert "content filter" in reports.sentence(run)
    assert "start a new run" in reports.sentence(run)


def test_a_proposer_that_only_chats_ends_the_search_early_and_is_named_as_the_cause(pets, model_for):
    model_for(pets, solver)
    proposer = model_for(pets, lambda request: "Try harder.", role="proposer")
    run = finished(pets, strategy="reflect", budget=600, batch=1)
    assert (run.state, run.edit, len(proposer.requests)) == ("done", None, 12)
    assert "holds no JSON object" in run.result["stopped"]


def test_a_cap_in_dollars_ends_an_eval_with_what_it_has(pets, model_for, tmp_path):
    model = model_for(pets, solver, input_price=10_000)
    run = finished(pets, "eval", count=8, dollars=1)
    assert 0 < len(model.requests) == run.result["tasks"] == run.rollouts < 8
    assert f"The budget left {8 - run.rollouts} more" in reports.sentence(run)
    assert sum(call.cost for call in pets.workspace.model_calls.all()) <= 1
    assert verifying.verify(exported(pets, run, tmp_path)).problems == []


def test_a_rollout_that_does_not_fit_beside_a_call_under_way_keeps_its_tries(pets, model_for):
    model_for(pets, solver, input_price=10_000)
    run = prepared(pets, "eval", count=3, dollars=0.01)
    runs.authorise(pets, run)
    run_next()
    busy = run.job.children.latest("pk")
    Job.objects.filter(pk=busy.pk).update(state=Job.State.RUNNING)
    call = ModelCall.objects.create(workspace=pets.workspace, job=busy)
    run_next()
    call.delete()
    run_next()
    assert [sample.faults for sample in run.samples.order_by("pk")] == [0, 1, 0]


def test_a_proposal_that_the_cap_cannot_pay_for_ends_the_search(pets, model_for, tmp_path):
    model_for(pets, solver)
    proposer = model_for(pets, editing("A pet is a dog."), role="proposer", input_price=100_000)
    run = finished(pets, strategy="reflect", dollars=1)
    assert (run.state, proposer.requests, run.result["locked"]["tasks"]) == ("done", [], 6)
    assert "cap in dollars" in run.result["stopped"]
    assert verifying.verify(exported(pets, run, tmp_path)).problems == []


def test_what_was_kept_has_its_trial_though_the_cap_pays_for_no_more_proposals(pets, model_for):
    model_for(pets, solver)
    model_for(pets, editing("A pet may be a dog."), role="proposer", input_price=1)
    run = prepared(pets, strategy="reflect", budget=100, dollars=1)
    runs.authorise(pets, run)
    while fresh(run).progress.current == run.start.digest:
        run_next()
    Job.objects.update(spent=1, allowance=1)
    drain()
    step = reports.generations(fresh(run))[-1].step
    assert (step.trial.candidate, "cap in dollars" in step.note) == (step.current, True)


def test_an_answer_is_not_bought_again_when_the_cap_cannot_pay_for_its_judge(pets, model_for):
    model = model_for(pets, solver, input_price=1)
    model_for(pets, "", role="check", input_price=100_000)
    run = finished(pets, "eval", count=1, scorer="judge", dollars=1)
    assert (len(model.requests), run.samples.get().feedback) == (1, sampling.RAN_OUT)


def test_an_output_is_graded_as_it_is_stored(pets, model_for, tmp_path):
    model_for(pets, "dog\ud83d")
    tasks = task_sets.from_file(pets, json.dumps({"input": "woof", "target": "dog\ud83d"}).encode(), "half an emoji")
    runs.authorise(pets, run := preflight.prepare(pets, "eval", tasks, preflight.read_options({"scorer": "exact"})))
    drain()
    assert verifying.verify(exported(pets, fresh(run), tmp_path)).problems == []


def test_duplicates_count_as_one_task(pets, model_for, tmp_path, monkeypatch):
    def twice(count, kind, **options):
        header, *rows = tasks_csv(count).splitlines()
        tasks = task_sets.from_file(pets, b"\n".join([header, *rows, *(b"again-" + row for row in rows)]), "twice")
        return preflight.prepare(pets, kind, tasks, preflight.read_options({"scorer": "exact", **options}))

    model_for(pets, solver)
    briefs, propose = [], Exemplar.propose
    monkeypatch.setattr(Exemplar, "propose", lambda *given: briefs.append(given[1]) or propose(*given))
    with pytest.raises(Invalid, match=r"these are 12 .* with 12 duplicates left out"):
        twice(12, "evolve", strategy="exemplar", budget=600)
    evolving, scoring = twice(20, "evolve", strategy="exemplar", budget=600, generations=1), twice(3, "eval")
    assert "20 duplicates" in str(evolving.preflight["warnings"])
    for run in (evolving, scoring):
        runs.authorise(pets, run)
        drain()
        assert verifying.verify(exported(pets, fresh(run), tmp_path / str(run.pk))).problems == []
    tried = evolving.samples.values_list("task__key", "task__fingerprint").distinct()
    assert len(tried) == len({fingerprint for _, fingerprint in tried})
    assert (fresh(evolving).result["locked"]["tasks"], fresh(scoring).result["tasks"]) == (6, 3)
    assert len(briefs[0].examples) == evolving.preflight["tasks"]["train"]
    assert len(fresh(scoring).result["hard"]) == 3


def test_a_run_whose_best_was_submitted_goes_on_only_to_measure_that_one(pets, model_for, tmp_path):
    model_for(pets, solver)
    proposer = model_for(pets, editing("A pet may be a dog."), editing("A pet may be a cat."), role="proposer")
    run = prepared(pets, strategy="reflect", budget=110, acceptance="band")
    runs.authorise(pets, run)
    while fresh(run).progress.best == run.start.digest:
        run_next()
    runs.pause(pets, run)
    drain()
    edit = runs.adopt(pets, fresh(run))
    runs.resume(pets, fresh(run))
    drain()
    run = fresh(run)
    assert (run.state, run.edit, len(proposer.requests)) == ("done", edit, 1)
    assert 0 < run.result["locked"]["after"] < 1
    assert verifying.verify(exported(pets, run, tmp_path)).problems == []


def test_screening_keeps_the_hard_tasks_in_their_splits(make_workspace, model_for, tmp_path):
    pets = make_workspace({SKILL: PETS[SKILL] + "It may be a dog.\n"})
    model_for(pets, solver)
    run = finished(pets, "screen", count=4)
    hard = dict(run.screened.tasks.values_list("key", "split"))
    assert (run.rollouts, sorted(hard)) == (20, ["t1", "t3"])
    assert hard.items() < dict(run.task_set.tasks.values_list("key", "split")).items()
    assert verifying.verify(exported(pets, run, tmp_path)).problems == []
    assert preflight.earlier_reads(prepared(pets, "eval", count=4)) == 0


def test_a_candidate_whose_prompt_the_provider_refuses_is_dropped(pets, model_for):
    def choosy(request):
        if "dog" in request.messages[0].text:
            raise Failure(400, "The prompt is too long.")
        return solver(request)

    model_for(pets, choosy)
    run = finished(pets, generations=1)
    assert (run.state, run.edit, run.result["locked"]["interval"]) == ("done", None, [0, 0])
    assert not run.samples.exclude(state=Sample.State.SCORED).exists()
    with pytest.raises(Conflict, match="nothing to submit"):
        runs.adopt(pets, run)
