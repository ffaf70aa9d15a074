"""Tasks on an agent's own machine, and the grants that an admin gives."""

import os
import subprocess

from django.test import Client

from pawl.cli import local_tasks as hooks
from runtime.chat import Message
from tests.scenes import called
from traces import store
from traces.capture import signals
from traces.conversation import calls_in
from traces.folders import footprints, scanning, snapshots
from traces.formats.recordings import Recording
from traces.models import Trace
from traces.shell import grants, launchers
from traces.shell.spool import Spool

DESK = {"manifest.yaml": "shims: [gh]\nlocal: [terminal]\n"}
BASE = "/api/v1/workspaces/shop"


def test_this_machines_shims_run_the_real_command_and_report_it_to_the_open_task(programs, tmp_path):
    shims, spool = tmp_path / "bin", Spool(tmp_path / "tasks" / "one")
    shims.mkdir()
    launchers.write(shims, ["gh issue close", "shout", "wave"], ["-I", "-m", "traces.shell.reporter"])
    spool.start(tmp_path, "one")
    spool.open()
    script = "gh issue list | while read n; do wave $n $PWD $MY_TOKEN; done; echo hi | shout; gh issue close 404"
    environment = {"PATH": f"{shims}:{os.environ['PATH']}", "MY_TOKEN": "made-up-value"}
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr, done.stdout.count("made-up-value")) == (1, "no issue 404\n", 2)
    assert [(" ".join(row["argv"]), row.get("stdin"), row["exit_status"]) for row in spool.rows()] == [
        ("wave 7 <workdir> pawl-withheld-MY_TOKEN-", None, 0),
        ("wave 8 <workdir> pawl-withheld-MY_TOKEN-", None, 0),
        ("shout", "hi\n", 0),
        ("gh issue close 404", None, 1),
    ]


def test_a_hook_never_fails_its_agent(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PAWL_HOME", str(tmp_path))
    hooks.as_hook(lambda hook: hooks.end("..", hook), tmp_path, "session")
    printed = capsys.readouterr()
    assert (printed.out, "not recorded in full" in printed.err) == ("", True)


def test_a_tasks_folders_and_commands_join_its_trace_whichever_arrives_first(make_workspace, root, api_of, tmp_path):
    workspace, api = make_workspace(DESK).workspace, api_of(root, purpose="capture")
    before = snapshots.store(workspace, scanning.scan(tmp_path)).pk
    (tmp_path / "made.txt").write_text("new")
    ending = {
        "folder": snapshots.store(workspace, scanning.scan(tmp_path)).pk,
        "commands": [{"argv": ["gh", "issue", "close", "7"], "exit_status": 0, "stdout": "Closed"}],
    }

    def capture(prompt, **metadata):
        steps = called("terminal", command="gh issue close 7")
        messages = (Message("user", prompt), *steps, Message("assistant", "Done."))
        trace = store.grow(workspace, None, Recording(messages, metadata=metadata))
        signals.captured.send(Trace, workspace=workspace, trace=trace, task=metadata.get("task", ""))
        return trace.pk

    assert api.get(f"{BASE}/local-tasks/").json() == {"shims": ["gh"]}
    for key, prompt in (("named", ""), ("hooked", "Close  issue 7")):
        assert api.post(f"{BASE}/local-tasks/", {"key": key, "folder": before, "prompt": prompt}).status_code == 201
    stranger, named = capture("Something else."), capture("Close issue 7", task="named")
    assert api.post(f"{BASE}/local-tasks/named/end/", ending).json()["trace"] == named
    assert api.post(f"{BASE}/local-tasks/hooked/end/", ending).json()["trace"] is None
    late = capture("<context/> Close issue 7")
    assert api.post(f"{BASE}/local-tasks/named/end/", ending).json()["trace"] == named

    for trace in workspace.traces.filter(pk__in=[named, late]):
        assert [call.tool for call in calls_in(trace.conversation)] == ["terminal", "gh issue close"]
        assert [change.path for change in footprints.of(trace).work.files] == ["made.txt"]
    assert footprints.of(workspace.traces.get(pk=stranger)) is None
    assert api.post(f"{BASE}/local-tasks/never/end/", ending).status_code == 404
    assert api.post(f"{BASE}/local-tasks/named/end/", {"commands": [{"argv": 7}]}).status_code == 400


def test_only_an_instance_admin_grants_and_a_secret_is_never_shown_or_sent_somewhere_new(
    make_workspace, root, join, api_of
):
    shop, api = make_workspace(DESK), api_of(root)
    grant = {"hosts": ["api.test"], "secrets": {"GH_TOKEN": "made-up-value"}}
    assert api_of(join(shop, "admin").actor.user).put(f"{BASE}/shims/gh/", grant).status_code == 403
    for bad in ({"hosts": ["*.test"]}, {"secrets": {"PATH": "/somewhere"}}, {"secrets": {"PIN": "1"}}):
        assert api.put(f"{BASE}/shims/gh/", bad).status_code == 400
    api.put(f"{BASE}/shims/gh/", grant)
    assert api.get(f"{BASE}/shims/").json() == [
        {"program": "gh", "commands": ["gh"], "hosts": ["api.test"], "secrets": ["GH_TOKEN"]}
    ]
    browser = Client()
    browser.force_login(root)
    page = browser.post("/w/shop/settings/shims/", {"program": "gh", "hosts": "a b@c", "secrets": "A=made-up-too"})
    assert ("is not a host" in page.text, "made-up" in page.text) == (True, False)
    assert grants.allowances(shop.workspace)["gh"].secrets == grant["secrets"]
    browser.post("/w/shop/settings/shims/", {"program": "gh", "hosts": "elsewhere.test"})
    assert grants.allowances(shop.workspace)["gh"].secrets == {}
