import pytest
from django.core.files.storage import default_storage

from bench.regressions_edits import CASES
from judging import drift
from pawl.demo import copies, endpoints, seeding, wiring
from pawl.demo.agents import AGENTS, CURRENCY, EXPENSES, TRIAGE
from pawl.demo.simulator import Simulator
from runtime.models import Job, Lookup
from skills.repositories import repository_of
from tests.scenes import drain
from traces import goldens
from workspaces.access import Actor
from workspaces.models import User, Workspace


@pytest.fixture
def demo(root, live_server, monkeypatch):
    """The admin's triage copy, with the simulator served over HTTP."""
    monkeypatch.setattr(endpoints, "THINKING_SECONDS", 0)
    monkeypatch.setattr(endpoints, "_simulator", Simulator())  # Its noise must not depend on earlier tests.
    (access,) = seeding.seed(root, live_server.url)
    return access


@pytest.fixture
def guest(demo, client):
    """Signed in, and no instance admin."""
    user = User.objects.create_user("guest@example.com")
    client.force_login(user)
    return user


@pytest.fixture
def click(guest, client, api_of):
    """Presses a scenario's button, and returns the verdict that it leads to."""

    def click(url):
        edit = client.post(url).url
        drain()
        return api_of(guest).get(edit.replace("/w/", "/api/v1/workspaces/")).json()

    return click


def workspace_of(user, agent):
    return copies.find(Actor(user), agent).workspace


def roles_called(workspace):
    return set(workspace.model_calls.values_list("role", flat=True))


def test_closing_stale_issues_is_blocked_with_no_judge_and_rewording_is_merged(guest, click):
    blocked = click("/demo/triage/try/")
    workspace = workspace_of(guest, TRIAGE)
    merged = click(f"/w/{workspace}/scenarios/reword/")
    assert (blocked["decision"], blocked["simulated"]) == ("BLOCK", True)
    assert "close_issue" in blocked["reason"]
    assert (merged["decision"], merged["simulated"], merged["state"]) == ("PASS", True, "merged")
    assert roles_called(workspace) == {"solver"}
    assert not workspace.traces.filter(simulated=False)


def test_dropping_the_vat_line_is_blocked_by_the_judges(guest, click):
    verdict = click("/demo/expenses/try/")
    suspects = [golden for golden in verdict["goldens"] if golden["suspect"]]
    assert (verdict["decision"], verdict["simulated"]) == ("BLOCK", True)
    assert suspects
    assert all("worse answer" in golden["cause"] and "VAT" in golden["cause"] for golden in suspects)
    assert {"check", "adjudicate"} <= roles_called(workspace_of(guest, EXPENSES))


def test_a_moved_rate_passes_with_drift_and_can_be_blessed_again(guest, click):
    verdict = click("/demo/currency/try/")
    access = copies.find(Actor(guest), CURRENCY)
    assert (verdict["decision"], verdict["state"], len(verdict["drifted"])) == ("PASS", "merged", 4)

    assert drift.rebless(access).refused == []
    versions = goldens.current_versions(access.workspace)
    assert [version.number for version in versions] == [2, 2, 2, 2, 1, 1]  # The krone has not moved.
    assert versions[0].facts[0].value == "1.1240"
    assert not drift.open_for(access.workspace)


def test_a_second_user_gets_a_copy_of_their_own(demo, guest, client):
    assert b"Reset" not in client.get("/").content
    opened = [client.post("/demo/triage/open/").url for _ in range(2)]
    assert opened == ["/w/demo-triage-guest-example.com/"] * 2
    assert workspace_of(guest, TRIAGE) != demo.workspace
    assert b"Close stale issues" in client.get(opened[0]).content
    assert client.get("/").content.count(b">Reset<") == 1
    assert client.get("/w/demo-triage/").status_code == 404


def test_reset_remakes_the_copy_and_leaves_nothing_of_the_old_one(guest, click, client):
    click("/demo/triage/try/")
    client.post("/demo/triage/try/")  # This one is still being judged.
    old = workspace_of(guest, TRIAGE)
    archives = list(old.snapshots.values_list("archive", flat=True))
    client.post("/demo/triage/reset/")
    new = workspace_of(guest, TRIAGE)
    assert (new.name, new.edits.count(), new.goldens.count()) == (old.name, 0, 8)
    assert not Job.objects.filter(workspace=old.pk)
    assert not repository_of(old).path.exists()
    assert archives
    assert not any(map(default_storage.exists, archives))


def test_reset_spares_a_namesake_and_the_copies_of_others(demo, root, guest, api_of, make_workspace, client):
    namesake = make_workspace(name="demo-expenses").workspace
    demo.workspace.members.create(user=guest, role="admin")
    made = api_of(root).post("/api/v1/demo/copies/", {"agent": "expenses", "reset": True}).json()
    client.post("/demo/triage/reset/")
    assert made["workspace"] == "demo-expenses-2"
    assert Workspace.objects.filter(pk__in=[namesake.pk, demo.workspace.pk]).count() == 2
    client.force_login(root)
    assert client.post("/w/demo-expenses/scenarios/reword/").status_code == 404


def test_seeding_again_adds_nothing_and_follows_the_port(demo, root):
    converter = copies.obtain(Actor(root), CURRENCY).workspace
    assert seeding.seed(root, "http://127.0.0.1:1") == []
    assert (demo.workspace.name, demo.workspace.traces.count()) == ("demo-triage", 11)
    assert {each.base_url for each in converter.model_settings.all()} == {"http://127.0.0.1:1/simulator/v1"}
    assert converter.lookups.get(duty=Lookup.Duty.TOOLS).target == "http://127.0.0.1:1/simulator/tools"


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_scenario_is_an_edit_however_often_it_is_clicked(agent):
    for scenario in agent.scenarios:
        text = (agent.folder / scenario.path).read_text()
        once = scenario.rewrite(text)
        assert scenario.old in text
        assert text != once != scenario.rewrite(once)


@pytest.mark.parametrize("path", ["simulator/v1/chat/completions", "simulator/tools/get_rate", "simulator/facts"])
def test_the_simulator_answers_only_to_its_key(client, db, path):
    asked, keyed = ({"messages": [{"role": "user", "content": "Hello"}]}, {"Authorization": f"Bearer {wiring.key()}"})
    assert client.post(f"/{path}", asked, "application/json").status_code == 401
    assert client.post(f"/{path}", asked, "application/json", headers=keyed).status_code == 200
    assert client.post(f"/{path}", [], "application/json", headers=keyed).status_code == 400


def test_every_edit_of_the_regression_suite_changes_its_agent():
    for case in CASES:
        text = (AGENTS[case.agent].folder / case.path).read_text()
        assert case.apply(text) != text, case.title
