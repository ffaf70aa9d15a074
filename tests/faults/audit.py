"""What must hold after any fault, checked from outside: the database through REST, and the repository with git."""

import io
import shutil
import subprocess
import tempfile
import zipfile
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from evolution.verifying import verify
from tests.faults.tenant import eventually

MAIN = "refs/heads/main"
STATE_AFTER = {"merge": "merged", "approve": "merged", "hold": "held", "revert": "reverted", "reject": "rejected"}


def problems(tenant):
    """Wait until the workspace is quiet. Returns all that is unfinished, lost, doubled or in disagreement."""
    eventually(lambda: all(job["finished_at"] for job in tenant.rows("jobs/")))
    eventually(lambda: not tenant.get("edits/", state="judging")["results"])
    edits = {row["edit"]: tenant.get(f"edits/{row['edit']}/") for row in tenant.rows("edits/")}
    with tempfile.TemporaryDirectory() as scratch:
        # A copy, because git cannot open a repository that lies in another mount namespace.
        copy = shutil.copytree(tenant.repository, f"{scratch}/copy.git")
        git = partial(_git, copy)
        found = (
            _of_work(tenant),
            _of_traces(tenant),
            _of_edits(tenant, edits),
            _of_runs(tenant, git),
            _of_git(git, edits),
        )
        return list(chain(*found))


def _of_work(tenant):
    for job in tenant.rows("jobs/"):
        name = f"{job['kind']} job {job['id']}"
        if job["state"] != "done" and (not job["error"] or "internal error" in job["error"]):
            yield f"unexplained: {name} is {job['state']}. {job['error']}"
        events = list(tenant.rows(f"jobs/{job['id']}/events/"))
        kinds = Counter(event["kind"] for event in events)
        if [event["number"] for event in events] != list(range(1, job["last_event"] + 1)) or not kinds["end"]:
            yield f"lost: events of {name}"
        if job["kind"] == "judge" and job["state"] == "done" and not kinds["decided"]:
            yield f"lost: the decision of {name} was not announced"
        replays = [event["data"]["replay"] for event in events if event["kind"] == "replay"]
        if kinds["end"] > 1 or kinds["decided"] > 1 or _repeated(replays):
            yield f"doubled: events of {name}"
    for number in _lasting(lambda: [call["id"] for call in tenant.rows("ledger/") if call["state"] == "pending"]):
        yield f"unfinished: model call {number}"


def _of_traces(tenant):
    def titles():
        return [trace["title"] for trace in tenant.rows("traces/")]

    yield from (f"lost: trace {title}" for title in _lasting(lambda: set(tenant.traces) - set(titles())))
    yield from (f"doubled: trace {title}" for title in _repeated(titles()) if title in tenant.traces)


def _of_edits(tenant, edits):
    for number, acknowledged in tenant.edits.items():
        if edits.get(number, {}).get("commit") != acknowledged["commit"]:
            yield f"lost: edit {number}"
    yield from (f"lost: the approval of edit {n}" for n in tenant.approved if edits[n]["state"] != "merged")
    yield from (f"doubled: edit {title}" for title in _repeated(edit["title"] for edit in edits.values()))
    for number, edit in edits.items():
        kinds = [action["kind"] for action in edit["actions"]]
        if kinds.count("merge") + kinds.count("approve") > 1:
            yield f"doubled: edit {number} was merged twice"
        if not (edit["reason"] and kinds and STATE_AFTER[kinds[-1]] == edit["state"]):
            yield f"disagreeing: edit {number} is {edit['state']} after {kinds}, because: {edit['reason']}"


def _of_runs(tenant, git):
    for run in tenant.rows("runs/"):
        name, samples = f"run {run['run']}", list(tenant.rows(f"runs/{run['run']}/samples/"))
        tries = [(sample["candidate"], sample["task"], sample["repeat"]) for sample in samples]
        if _repeated(tries) or run["rollouts"] > run["budget"]:
            yield f"doubled: rollouts of {name}"
        if run["state"] == "done":
            evidence = tenant.http.get(f"runs/{run['run']}/evidence/").content
            with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(evidence)) as archive:
                archive.extractall(folder)
                yield from (f"disagreeing: {name}: {problem}" for problem in verify(Path(folder)).problems)
        for generation in tenant.rows(f"runs/{run['run']}/generations/"):
            if (tag := generation["tag"]) and git("tag", "--points-at", generation["commit"]).count(tag) != 1:
                yield f"disagreeing: {tag} is not the commit of its generation"


def _of_git(git, edits):
    git("fsck", "--strict")
    actions = sorted((action for edit in edits.values() for action in edit["actions"]), key=lambda a: a["created_at"])
    starts = {MAIN: git("rev-list", "--max-parents=0", MAIN)[0]}
    starts |= {f"refs/edits/{number}": edit["commit"] for number, edit in edits.items()}
    # A submission that died before it was acknowledged may leave its ref, which the next one takes over.
    refs = set(git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/edits")) - {
        f"refs/edits/{len(edits) + 1}"
    }
    yield from (f"disagreeing: only one of git and the database has {ref}" for ref in refs ^ starts.keys())
    for ref in refs & starts.keys():
        history = git("rev-list", "--first-parent", "--reverse", ref, f"^{starts[ref]}^@")
        if history != [starts[ref], *(action["commit"] for action in actions if action["ref"] == ref)]:
            yield f"disagreeing: the commits on {ref} are not those of its actions"
    merged = {path for edit in edits.values() if edit["state"] == "merged" for path in edit["paths"]}
    if git("diff", "--name-only", starts[MAIN], MAIN) != sorted(merged):
        yield "disagreeing: main does not hold just what the merged edits changed"


def _git(repository, *arguments):
    command = ["git", f"--git-dir={repository}", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def _lasting(look):
    """What `look` still finds once the recorder and the sweep have had their time."""
    with suppress(AssertionError):
        return eventually(lambda: not look(), 20) and ()
    return look()


def _repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]
