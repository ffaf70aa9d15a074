import json
import re
import stat
import time
from pathlib import Path

import httpx2
import pytest

from skills.archives import write_archive
from tests.model_server import ModelServer
from tests.pawl import compose
from tests.scenes import files_of
from tests.threads import until

SKILL = "skills/greeting/SKILL.md"
AGENT = """\
import json, os, sys, urllib.request

try:
    print(open({key!r}).read())
except PermissionError:  # Under Landlock. In a namespace the file would be missing, and with no sandbox, readable.
    body = {{"model": "m", "messages": [{{"role": "user", "content": open({skill!r}).read()}}]}}
    headers = {{"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)))
    print(reply["choices"][0]["message"]["content"])
"""


def test_the_file_asks_for_one_unprivileged_image_and_keeps_its_data(tmp_path):
    services, dockerfile = compose.config(tmp_path)["services"], (compose.ROOT / "Dockerfile").read_text()
    ours = {name: service for name, service in services.items() if service["command"][0] == "pawl"}
    assert services.keys() - ours.keys() == {"postgres", "redis"}
    assert {(each["image"], each["user"]) for each in ours.values()} == {
        ("pawl:local", re.findall(r"^USER (.+)", dockerfile, re.MULTILINE)[-1])
    }
    for name, service in services.items():
        assert not re.match("root|0", service["user"])
        assert (service["cap_drop"], service["security_opt"]) == (["ALL"], ["no-new-privileges:true"])
        assert not service.keys() & {"privileged", "cap_add", "devices", "pid", "network_mode", "container_name"}
        assert {volume["type"] for volume in service["volumes"]} == {"volume"}
        assert ("healthcheck" in service) == (name != "setup")
        assert [port["host_ip"] for port in service.get("ports", [])] == ["127.0.0.1"] * (name == "web")
    mounted = {volume["target"] for service in ours.values() for volume in service["volumes"]}
    assert mounted == set(re.search(r"install -d -o pawl .*? (/.+)", dockerfile)[1].split())
    assert "home" not in {volume["source"] for volume in services["worker"]["volumes"]}


class Model:
    def __init__(self):
        self.open, self.counts = [], []

    def __call__(self, request):
        self.open.append(1)
        self.counts.append(len(self.open))
        time.sleep(0.1)
        self.open.pop()
        return "Hello."


@pytest.mark.timeout(400)
def test_what_the_file_names_judges_a_command_agent_as_no_root_with_no_namespaces():
    model = Model()
    settings = {
        "PAWL_MODEL": "openai:m",
        "PAWL_MODEL_CONCURRENCY": 1,
        "PAWL_ROLLOUT_SLOTS": 2,
        "PAWL_LOG_LEVEL": "INFO",
    }
    with (
        ModelServer(model) as server,
        compose.up({"worker": 2}, OPENAI_BASE_URL=f"{server.url}/v1", **settings) as project,
    ):
        home, secrets = project.path("/pawl/home", "web"), project.path("/pawl/secrets", "web")
        for name, number in project.processes.keys() - {("setup", 1)}:
            project.wait_for(name, number=number)
            status = Path(f"/proc/{project.processes[name, number].pid}/status").read_text()
            assert not re.search(r"^Uid:.*\b0\b", status, re.MULTILINE)
            assert "Seccomp:\t2" in status
        assert "Operation not permitted" in project.run("worker", "unshare", "--user", "true").stderr
        assert "NOAUTH" in project.run("redis", "redis-cli", "-p", "6379", "ping").stdout
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in secrets.iterdir()}
        assert modes == {"secret_key": 0o600, "database_password": 0o640, "redis_password": 0o640}
        assert "Sign in as admin with this one-time link: http://localhost:" in project.log("web")

        address = json.loads((home / "server.json").read_text())
        headers = {"Authorization": f"Bearer {address['token']}"}
        with httpx2.Client(base_url=f"{address['url']}/api/v1/", headers=headers, timeout=60, trust_env=False) as api:
            judge_an_edit(api, AGENT.format(key=str(secrets / "secret_key"), skill=SKILL))
        assert max(model.counts) == 1
        assert not list(project.path("/pawl/home", "worker").iterdir())
        logs = {key: project.log(*key) for key in project.processes if key[0] not in ("postgres", "redis")}
        assert all("Task pawl.wake" in logs["worker", number] for number in (1, 2))  # They did not only poll.
        assert (secrets / "redis_password").read_text().strip() not in str(logs)
        assert not any(re.search("Traceback|WARNING|ERROR", log) for log in logs.values()), logs
    assert {process.returncode for process in project.processes.values()} == {0}


def judge_an_edit(api, agent):
    skill = "---\nname: greeting\ndescription: Greet.\n---\nSay hello.\n"
    files = {"manifest.yaml": "name: a\nagent:\n  command: [python3, -S, agent.py]\n", "agent.py": agent, SKILL: skill}
    api.post("workspaces/", data={"name": "a"}, files={"archive": write_archive(files_of(files))}).raise_for_status()

    def done(path, **body):
        started = api.post(f"workspaces/a/{path}", **body).raise_for_status().json()
        job = f"workspaces/a/jobs/{started.get('job') or started['id']}/"
        until(lambda: time.sleep(0.4) or api.get(job).json()["finished_at"], 150)
        return api.get(job).json()

    recorded = done("recordings/", json={"input": "Hi", "bless": True})
    assert (recorded["error"], recorded["result"]["answer"]) == ("", "Hello.")
    done("edits/", json={"changes": {SKILL: f"{skill}Be brief.\n"}})
    verdict = api.get("workspaces/a/edits/1/").json()
    assert (verdict["decision"], verdict["state"], verdict["calibration_replays"]) == ("PASS", "merged", 3), verdict
