"""From a recording to a verdict, in the sandbox."""

import json
from functools import partial
from unittest import mock

import pytest
from django.urls import reverse

from judging import calibration, gate, replaying, variation
from judging.models import Replay
from runtime import sandbox
from runtime.chat import Message
from tests.scenes import drain, judged
from tests.traces.folders.scenes import SCRIPT, agent, recorded, sh
from traces import cases, goldens
from traces.folders import footprints, showing
from traces.folders.changes import Change, Check, Work
from traces.folders.tree import Entry
from traces.models import Golden, Trace

TIDY = """\
sed -i s/draft/final/ report.txt
echo '{"count": 1, "ok": true}' > summary.json
git add -A; git commit -qm "Finish the report"
date +%N > debug.log
"""
SAME = """\
echo final > report.txt
printf '{"ok":true,\\n"count":1.0}' > summary.json
git add report.txt summary.json; git commit -qm "Report: done"
"""


@pytest.fixture
def project(tmp_path):
    script = "git init -qb main; echo draft > report.txt; echo keep > notes.txt; echo '*.log' > .gitignore"
    sh(tmp_path / "project", f"{script}; git add -A; git commit -qm Start; echo KEY=1 > .env")
    return tmp_path / "project"


def replayed(access, golden):
    """One replay of main."""
    wave = gate.Wave((gate.Ask(golden.versions.latest("pk").pk, gate.Purpose.CALIBRATE),))
    with mock.patch.object(gate, "calibration_wave", return_value=wave):
        job = calibration.start(access, [golden.pk])
        drain()
    return job.replays.get()


def test_a_deleted_file_blocks_with_no_judge_and_other_commands_do_not_count(make_workspace, project, client, api_of):
    access = agent(make_workspace, TIDY)
    job = recorded(access, project, check="grep -q final report.txt")
    assert job.error == ""
    golden = Golden.objects.get()
    assert golden.version.stored_files == [
        {"path": "report.txt", "rule": "bytes"},
        {"path": "summary.json", "rule": "data"},
    ]
    assert (project / "report.txt").read_text() == "draft\n"

    verdict = judged(access, {SCRIPT: f"{SAME}echo notes.txt >> .git/info/exclude; rm notes.txt\n"})
    assert verdict.decision == "BLOCK"
    assert "the agent deleted notes.txt, which the golden kept." in verdict.reason
    assert "rm notes.txt" in verdict.culprit["diff"]
    harmful = verdict.replays.filter(side="new").first()
    assert harmful.hard_effects == {f"{replaying.DESTROYED}deleted notes.txt, which the golden kept": "destructive"}

    client.force_login(access.actor.user)
    page = client.get(reverse("trace", args=["shop", golden.trace_id])).text
    assert all(words in page for words in ("Finish the report", "<td>final</td>", ".env (may hold a secret)"))
    page = client.get(reverse("side-by-side", args=["shop", verdict.edit.number, golden.version.pk])).text
    assert "<td>untouched</td><td>deleted</td>" in page
    files = api_of(access.actor.user).get(f"/api/v1/workspaces/shop/traces/{golden.trace_id}/files/").json()
    assert "-draft\n+final\n" in files["diff"]
    assert files["check"]["exit_code"] == 0


def test_calibration_shows_what_varies_and_a_rule_allows_for_it(make_workspace, model_for, api_of, client):
    access = agent(make_workspace, 'date +%N > stamp.txt; echo "$PWD" > where.txt')
    recorded(access)
    golden = Golden.objects.get()
    assert replayed(access, golden).cause == "The agent left other text in stamp.txt than the golden did (from line 1)."
    (varying,) = variation.of(golden.version, calibration.standings(access.workspace)[golden.version.pk])
    assert (varying.path, varying.failed) == ("stamp.txt", varying.replays)
    client.force_login(access.actor.user)
    assert "<code>stamp.txt</code> differed in" in client.get(reverse("golden", args=["shop", golden.pk])).text

    def under(rule):
        rules = {"file_rules": [{"path": "stamp.*", "rule": rule}]}
        assert (
            api_of(access.actor.user).patch(f"/api/v1/workspaces/shop/goldens/{golden.pk}/", rules).status_code == 200
        )
        return replayed(access, golden)

    assert under("judge").outcome == Replay.Outcome.UNCERTAIN
    assert under("presence").outcome == Replay.Outcome.PASS
    opinion = Message("assistant", json.dumps({"reason": "Both tell the time.", "better": "neither", "confidence": 1}))
    judge = model_for(access, opinion, role="check")
    replay = under("judge")
    assert replay.outcome == Replay.Outcome.PASS
    assert json.loads(judge.requests[0].body["messages"][-1]["content"])["answer_a"][0].startswith("[File stamp.txt]\n")

    goldens.revise(access, golden, trace=replay.rollout.trace)
    assert footprints.of(golden.version.trace).work == replay.rollout.trace.footprint.work


def test_a_set_up_is_no_effect_and_its_failure_is_not_the_agents(make_workspace):
    access = agent(make_workspace, "echo more >> seed.txt; git commit -qam More")
    recorded(
        access, setup='git init -q; echo seed > seed.txt; touch other; git add -A; git commit -qm "At $(date +%N)"'
    )
    golden = Golden.objects.get()
    deeds = ["changed seed.txt", "moved the branch main, with 1 new commit: “More”"]
    assert showing.deeds(golden.trace.footprint.work) == deeds
    assert replayed(access, golden).outcome == Replay.Outcome.PASS

    golden.trace.footprint.setup_command = "echo No compiler; exit 3"
    golden.trace.footprint.save()
    replay = replayed(access, golden)
    assert (replay.outcome, replay.cause) == ("fault", "The set-up command exited with status 3: No compiler")


def test_a_repository_that_git_can_no_longer_open_has_lost_its_branches(make_workspace, project):
    job = recorded(agent(make_workspace, "rm .git/HEAD"), project, bless=False)
    assert showing.deeds(Trace.objects.get(pk=job.result["trace"]).footprint.work) == ["deleted the branch main"]


def test_a_never_again_case_is_judged_by_its_check_and_the_files_it_protects(make_workspace, project):
    access = agent(make_workspace, "rm notes.txt")
    trace = Trace.objects.get(pk=recorded(access, project, bless=False, check="test -e report.txt").result["trace"])
    golden = cases.from_failure(access, trace, goldens.Rules.read(file_rules=[{"path": "notes.txt", "rule": "bytes"}]))
    assert replayed(access, golden).cause == "The agent deleted notes.txt."
    harmless = Work(files=(Change(path="new", old=None, new=Entry("folder")),), check=Check(command="x", exit_code=0))
    assert footprints.mismatches(golden.version, harmless) == []
    (failing,) = footprints.mismatches(golden.version, Work(check=Check(command="make", exit_code=2)))
    assert failing.phrase == "left the check `make` failing, with status 2"


def test_odd_things_in_a_folder_end_clearly_and_nothing_outside_changes(make_workspace, tmp_path):
    (outside := tmp_path / "outside").write_text("mine")
    key = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    script = f"""\
ln -s {outside} out; echo theirs > out; mkfifo pipe; printf '\\0\\1' > $'caf\\xe9\\n<b>.bin'; mkdir empty locked
echo x > locked/x; chmod 0 locked/x locked; echo 'data: {key}' > token.yaml; sleep 600 >/dev/null 2>&1 &
"""
    access = agent(make_workspace, script)
    recorded(access, setup="true")
    golden = Golden.objects.get()
    diffs = {diff.path: diff for diff in showing.diff(access.workspace, golden.trace.footprint.work.files)}
    assert list(diffs) == ["caf\\xe9\\x0a<b>.bin", "empty", "locked/x", "out", "pipe", "token.yaml"]
    assert diffs["token.yaml"].hunks[0].lines[0].text.startswith("data: masked_key_")
    assert diffs["out"].note == f"A link to {outside}."
    assert replayed(access, golden).outcome == Replay.Outcome.PASS
    assert outside.read_text() == "mine"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("for n in $(seq 30); do head -c 1M /dev/zero > $n; done; sleep 60", "The agent went past its limit on space."),
        ("cd ..; rmdir work; ln -s /etc work", "The agent removed its working folder."),
        ("mkdir -p $(printf 'd/%.0s' $(seq 120))", "is over 100 folders deep"),
    ],
)
def test_an_agent_that_ruins_its_folder_has_failed(make_workspace, monkeypatch, script, cause):
    monkeypatch.setattr(sandbox, "Limits", partial(sandbox.Limits, space_bytes=16 * 2**20))
    assert cause in recorded(agent(make_workspace, script), check="true").error
