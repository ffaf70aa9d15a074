"""Runs as people start them: from the command line, from Python and from the form."""

import json
import subprocess
import sys

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from typer.testing import CliRunner

from evolution.models import Run
from pawl.cli import app
from pawl.client import Locked, Pawl, PawlError
from tests.evolution.rig import PETS, SKILL, fresh, prepared, solver, tasks_csv
from tests.pawl.commands import quick as quick
from tests.scenes import drain, run_next


@pytest.fixture
def pets(make_workspace, model_for):
    pets = make_workspace(PETS, "pets")
    model_for(pets, solver)
    return pets


def test_a_run_goes_from_its_preflight_to_checked_evidence(pets, quick, tmp_path):
    (tasks := tmp_path / "tasks.csv").write_bytes(tasks_csv())
    evolve = ("evolve", "pets", tasks, "--scorer", "exact", "--strategy", "exemplar", "--budget", 60)
    assert "Nothing was spent" in quick(*evolve)
    assert not pets.workspace.jobs.exists()

    said = json.loads(quick(*evolve, "--authorize-model-calls", "--json"))
    assert (said["promoted"], said["locked"]["before"], said["locked"]["after"]) == (True, 0, 1)
    assert said["rollouts"] <= 60
    assert "promote" in quick("runs", "generations", said["run"])
    assert [json.loads(row)["state"] for row in quick("runs", "list", "pets", "--json").splitlines()] == [
        "done",
        "ready",
    ]

    quick("export", said["run"], folder := tmp_path / "evidence")
    assert quick("verify", folder, "--receipt", said["receipt"]).startswith("Sound")
    (folder / "ledger.jsonl").write_text("")
    altered = CliRunner().invoke(app, ["verify", str(folder)])
    assert (altered.exit_code, "ledger.jsonl was altered" in altered.output) == (1, True)

    assert Pawl().run(said["run"]).locked == Locked(0, 1, tuple(said["locked"]["interval"]), 6)
    scoring = Pawl().evaluate("pets", said["task_set"], scorer="exact", commit="evo-1", split="dev").authorize()
    with pytest.raises(TimeoutError):
        scoring.wait(timeout=0)
    with pytest.raises(PawlError, match=f"pawl runs resume {scoring.id}"):
        scoring.cancel().wait()
    assert "100.0% on 8 tasks" in quick("runs", "resume", scoring.id)

    start = Pawl().evaluate("pets", said["task_set"], scorer="exact", split="locked", budget=6).id
    assert "It scores 0.0% on 6 tasks" in quick("runs", "authorize", start)
    compared = quick("runs", "compare", start, said["run"])
    assert "budget: 6 / 60" in compared
    assert f"run {start} scores 0.0% and run {said['run']} 100.0%" in compared


def test_a_commit_is_scored_and_its_tasks_are_screened(make_workspace, model_for, quick, tmp_path):
    pets = make_workspace({SKILL: PETS[SKILL] + "It may be a dog.\n"}, "pets")
    model_for(pets, solver)
    (tasks := tmp_path / "tasks.csv").write_bytes(tasks_csv(2))
    given = ("pets", tasks, "--scorer", "exact", "--authorize-model-calls")
    scored = quick("eval", *given, "--tries", 2)
    assert "(eval) is done: 4 of " in scored
    assert "It scores 50.0% on 2 tasks" in scored

    screened = quick("screen", *given)
    hard = Run.objects.get(kind="screen").screened
    assert "(screen) is done: 10 of " in screened
    assert f"The hard tasks are task set {hard.pk}." in screened
    assert [task.key for task in hard.tasks.all()] == ["t1"]


def test_a_run_is_authorised_paused_cancelled_and_adopted(pets, quick):
    run = prepared(pets)
    assert f"pawl runs authorize {run.pk}" in quick("runs", "show", run.pk)
    assert "is running: 0 of 60 rollouts" in quick("runs", "authorize", run.pk, "--no-wait")
    assert "is pausing" in quick("runs", "pause", run.pk)
    drain()
    paused = quick("runs", "show", run.pk)
    assert "is paused: 0 of 60 rollouts" in paused
    assert f"To go on: pawl runs resume {run.pk}" in paused

    quick("runs", "resume", run.pk, "--no-wait")
    while fresh(run).progress.best == run.start.digest:
        run_next()
    assert "is cancelled" in quick("runs", "cancel", run.pk)
    assert not pets.workspace.edits.exists()
    assert "It is submitted as edit 1" in quick("runs", "adopt", run.pk)
    assert pets.workspace.edits.get().title.startswith("Adopt evo-1")


def test_the_client_can_be_a_program_s_first_import_and_needs_no_django():
    subprocess.run([sys.executable, "-c", "import pawl.client, sys; assert 'django' not in sys.modules"], check=True)


def test_the_form_makes_a_preflight_or_says_what_is_lacking(pets):
    browser = Client()
    browser.force_login(pets.actor.user)

    def send(count, **fields):
        usual = {"kind": "evolve", "source": "file", "scorer": "exact", "strategy": "exemplar", "budget": 60}
        usual |= {"acceptance": "sequential", "view": "normal", "file": SimpleUploadedFile("a.csv", tasks_csv(count))}
        return browser.post("/w/pets/runs/new/", usual | fields, follow=True).text

    assert "too few tasks" in send(5)
    assert "Write it as key=value" in send(20, scorer_options="case_sensitive")
    assert "a.csv (5 tasks)" in browser.get("/w/pets/runs/new/").text
    assert "Authorise model calls" in send(20, scorer_options="case_sensitive = true")
    run = Run.objects.get()
    assert (run.state, run.options.scorer_options) == ("ready", {"case_sensitive": "true"})
