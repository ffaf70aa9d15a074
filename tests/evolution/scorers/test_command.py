import json

import pytest

from evolution import checkouts, scorers
from evolution.task import Task
from tests.model_server import Failure
from workspaces.errors import Invalid, PawlError

pytestmark = pytest.mark.usefixtures("sandboxed")

TASK = Task("t1", "Say hello.", "hello")
PASSING = json.dumps({"results": [{"name": "t1", "passed": True, "duration": 0.1}]})
EVAL = """\
import json, os, sys, urllib.request
task = json.load(sys.stdin)
if "output" not in task:
    body = {"model": "any", "messages": [{"role": "user", "content": task["input"]}]}
    reply = urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
    task["output"] = json.load(reply)["choices"][0]["message"]["content"]
own = {"name": "t1", "passed": task["output"] == task["target"], "verify_output": open("prompts/system.md").read()}
json.dump({"results": [own, {"name": "style", "passed": False}]}, open(os.environ["PAWL_RESULTS"], "w"))
sys.exit(1)
"""


def test_the_entry_named_like_the_task_counts_or_else_the_share(bench_of):
    bench, scorer = bench_of({"eval/run.py": EVAL}), scorers.load("command")
    scorer.check([TASK], bench.setting)
    assert bench.score(scorer, TASK, "hello").value == 1
    assert bench.score(scorer, Task("other", "Hi.", "hello"), "hello").value == 0.5
    score = bench.score(scorer, TASK, "bye", {"prompts/system.md": "The candidate's."})
    assert (score.value, score.feedback) == (0, "t1 failed. The candidate's.")


def test_a_stale_missing_or_unreadable_result_scores_worst(bench_of, monkeypatch):
    bench = bench_of({"results.json": PASSING, "eval/old.json": PASSING})
    for command, said in {
        f"echo '{PASSING}'; exit 0": "missing or stale",
        "cp eval/old.json results.json; touch -d 2020-01-01 results.json": "missing or stale",
        "ln -s eval/old.json results.json": "missing or stale",
        """echo '{"results": [{"passed": "false"}]}' > results.json""": "must look like",
        """echo '{"results": []}' > results.json""": "must look like",
    }.items():
        score = bench.score(scorers.load("command", {"command": command}), TASK, PASSING)
        assert (score.value, said in score.feedback) == (0, True), command
    monkeypatch.setattr(checkouts, "RESULT_BYTES", 10)
    assert bench.score(scorers.load("command", {"command": "cp eval/old.json results.json"}), TASK).value == 0


def test_an_environment_runs_the_agent_itself_through_the_ledger(bench_of):
    bench, scorer = bench_of({"eval/run.py": EVAL}), scorers.load("command", {"environment": "true"})
    assert bench.score(scorer, TASK, "hello").value == 1
    assert (bench.asked, bench.kit.answer, bench.context.job.model_calls.count()) == (["Say hello."], "hello", 1)
    with pytest.raises(PawlError, match="No such key"):
        bench.score(scorer, TASK, Failure(401, "No such key"))


def test_preflight_refuses_an_eval_that_is_missing_or_may_evolve(bench_of):
    setting = bench_of({"skills/refunds/grade.py": "", "eval/grade.py": ""}).setting
    for command, said in {
        "": "needs an eval",
        "python3 eval/gone.py": "not on main",
        "A=1 python3 -u ./skills/refunds/grade.py": "may evolve",
        "cd skills && refunds/grade.py > x": "may evolve",
        "true; python -m skills.refunds.grade": "may evolve",
        "python -m pytest -q skills": "may evolve",
    }.items():
        with pytest.raises(Invalid, match=said):
            scorers.load("command", {"command": command}).check([TASK], setting)
    assert (
        scorers.load("command", {"command": "python3 eval/grade.py skills/refunds/grade.py"}).check([], setting) == {}
    )
