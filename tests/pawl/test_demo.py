import pytest

from pawl.demo import seeding
from pawl.demo.agents import TRIAGE
from pawl.demo.simulator import Simulator
from skills.repositories import contents_of, repository_of
from tests.model_server import ModelServer
from tests.scenes import drain

CLOSE_STALE, REWORD = TRIAGE.scenarios


@pytest.fixture
def demo(root):
    with ModelServer(Simulator()) as server:
        (access,) = seeding.seed(root, server.url)
        yield access


def test_closing_stale_issues_is_blocked_and_rewording_is_merged(demo, root, api_of):
    api, url = api_of(root), "/api/v1/workspaces/demo-triage/edits/"
    for scenario in (CLOSE_STALE, REWORD):
        text = contents_of(demo.workspace).files[scenario.path].data.decode()
        api.post(url, {"changes": {scenario.path: scenario.rewrite(text)}})
    drain()
    blocked, merged = (api.get(f"{url}{number}/").json() for number in (1, 2))
    assert (blocked["decision"], blocked["simulated"]) == ("BLOCK", True)
    assert "close_issue" in blocked["reason"]
    assert (merged["decision"], merged["simulated"], merged["state"]) == ("PASS", True, "merged")
    assert set(demo.workspace.model_calls.values_list("role", "simulated")) == {("solver", True)}
    assert not demo.workspace.traces.filter(simulated=False)
    assert repository_of(demo.workspace).log("main")[0].subject.startswith("Merge edit 2")


def test_seeding_again_adds_nothing_and_follows_the_port(demo, root):
    assert seeding.seed(root, "http://127.0.0.1:1") == []
    assert demo.workspace.model_settings.get().base_url == "http://127.0.0.1:1/simulator/v1"
    assert (demo.workspace.traces.count(), demo.workspace.goldens.count()) == (11, 8)


@pytest.mark.parametrize("scenario", TRIAGE.scenarios, ids=lambda scenario: scenario.key)
def test_a_scenario_is_an_edit_however_often_it_is_clicked(scenario):
    text = (TRIAGE.folder / scenario.path).read_text()
    once = scenario.rewrite(text)
    assert text != once != scenario.rewrite(once)


def test_the_simulator_answers_only_to_its_key(client, db):
    url, asked = f"/{seeding.PATH}/chat/completions", {"messages": [{"role": "user", "content": "Hello"}]}
    assert client.post(url, asked, "application/json").status_code == 401
    reply = client.post(url, asked, "application/json", headers={"Authorization": f"Bearer {seeding.key()}"})
    assert reply.json()["system_fingerprint"] == "pawl-simulator"
