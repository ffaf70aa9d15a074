"""Entry points, exposed on sys.path as an installer leaves them."""

import shutil
import sys
import tomllib

import pytest

from evolution import scorers, strategies
from evolution.functions import scorer
from evolution.scorers import Attempt, Score
from evolution.strategies.contract import Brief, Capsule
from evolution.task import Task
from metrics import curation, examples, grading, packs
from metrics.output_files import Entry, Opinion
from metrics.outputs import Output
from runtime import providers
from runtime.chat import ChatRequest, Message
from skills.contents import Contents
from tests.data import ROOT
from tests.scenes import SHOP, drain, files_of
from traces import recording
from workspaces.errors import Invalid, PawlError

EXAMPLE = ROOT / "examples" / "plugin"
MODULE = '''
import re
from typing import Literal
from evolution.scorers import Scorer
from metrics.ops import CLEAN, Pack, Spec, drawback
from metrics.packs import common
from runtime.chat import Message, Reply

class Unfinished(Scorer):
    pass

class Shouts(Spec):
    """It is all in capitals."""
    kind: Literal["shouts"] = "shouts"
    def __str__(self):
        return "shouts"
    def examine(self, output, siblings, kit):
        return drawback("It shouts.") if output.output.isupper() else CLEAN

class Mute(Spec):
    kind: Literal["mute"] = "mute"

PACK = Pack("manners", "Replies.", Shouts(), [], [Shouts, *common.KINDS])
HALF = Pack("half", "Replies.", Mute(), [], [Mute])

VARIABLES, CALL_ID = (), re.compile(".+")
connect = lambda endpoint: None
write = lambda model, request, refused: {"text": request.messages[-1].text}
send = lambda client, body, deadline: body["text"][::-1]
read = lambda body: Reply(Message("assistant", body))
'''


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name, groups):
        folder = tmp_path / name / f"{name}-1.0.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = (
            f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()) for group, points in groups.items()
        )
        (folder / "entry_points.txt").write_text("".join(lines))
        (folder.parent / f"{name}.py").write_text(MODULE)
        monkeypatch.syspath_prepend(folder.parent)
        installed.append(name)
        return folder.parent

    installed = []
    yield install
    for name in installed:
        sys.modules.pop(name, None)


def test_the_example_is_imported_only_when_named_and_its_functions_work(install):
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    shutil.copy(EXAMPLE / "pawl_example.py", install("pawl_example", points))
    scorers.load("exact")
    assert ("number" in scorers.names(), "notes" in strategies.names()) == (True, True)
    assert "pawl_example" not in sys.modules

    task, answer = Task("1", "A third of 10?", "3.33"), Attempt("10 / 3 is about 3.3")
    score = scorers.load("number").grade(task, answer)
    assert (score.value, scorers.load("number", {"tolerance": "0.1"}).grade(task, answer)) == (0, Score(1))
    with pytest.raises(PawlError, match="number raised ValueError"):
        scorers.load("number").grade(Task("2", "?", "three"), answer)

    notes, parent = strategies.load("notes", {"path": "memory/sums.md"}), Contents(files_of(SHOP))
    shown = [Capsule(task.id, task.input, answer.output, 0, score.feedback)] * 2
    proposal = notes.propose(Brief(1, 0, parent, parent.manifest, 1_000, shown), None)
    assert proposal.files == files_of({**SHOP, "memory/sums.md": "- Work the number out step by step.\n"})
    assert (notes.proposer_calls, notes.__doc__.startswith("Adds the scorer's")) == (0, True)


@pytest.mark.parametrize("value", [2, -1, float("nan"), None, "1", [1]])
def test_a_function_that_gives_no_score_is_a_fault(value):
    with pytest.raises(PawlError, match="not a number from 0 to 1"):
        scorer(lambda task, output: value)().grade(Task("1", "?"), Attempt(""))


def test_a_plugin_that_clashes_or_is_broken_fails_closed(install):
    own = {"twice": "one:PACK", "exact": "one:PACK", "lost": "nowhere:x", "half": "one:Unfinished", "odd": "one:PACK"}
    install("one", {"pawl.scorers": own, "pawl.packs": {"half": "one:HALF", "sql": "one:PACK", "odd": "one:PACK"}})
    install("two", {"pawl.scorers": {"twice": "two:PACK"}, "pawl.providers": {"half": "two:PACK"}})
    for load, name, said in [
        (scorers.load, "twice", "claimed by one and two"),
        (scorers.load, "exact", "built in, and one claims it too"),
        (scorers.load, "lost", "from one, cannot be imported: ModuleNotFoundError"),
        (scorers.load, "half", "incomplete: it lacks grade"),
        (scorers.load, "odd", "not a subclass"),
        (packs.load, "sql", "built in"),
        (packs.load, "half", "Mute, which needs both examine and __str__"),
        (packs.load, "odd", "calls itself manners"),
    ]:
        with pytest.raises(Invalid, match=said):
            load(name)
    with pytest.raises(providers.ProviderError, match="incomplete: it lacks VARIABLES"):
        providers.complete(providers.Endpoint("half", "any"), ChatRequest((Message("user", "Hi"),)), 30)
    assert scorers.load("contains").grade(Task("1", "?", "a"), Attempt("a")) == Score(1)


def test_a_pack_grades_and_a_provider_answers(install, shop, root, api_of):
    install("extras", {"pawl.packs": {"manners": "extras:PACK"}, "pawl.providers": {"mirror": "extras"}})
    chosen = api_of(root).put("/api/v1/workspaces/shop/models/solver/", {"provider": "mirror", "model": "any"})
    assert "manners" in api_of(root).get("/api/v1/packs/").json()
    assert (chosen.status_code, "extras" in sys.modules) == (200, False)
    assert api_of(root).get("/api/v1/packs/?load=manners").json()["manners"]["summary"] == "Replies."
    job = recording.start(shop, "stressed")
    entries = [Entry(Output(text, text, "?", text), Opinion(text != "NO")) for text in ("NO", "Yes")]
    metric = examples.create(shop, "manners", entries, "manners")
    op = curation.add(shop, metric, {"kind": "phrases", "phrases": ["never"]})
    graded = grading.start_file(shop, curation.rewrite(shop, metric, op.name), entries)
    drain()
    job.refresh_from_db()
    assert job.result["answer"] == "desserts"
    assert dict(graded.grades.values_list("key", "verdict")) == {"NO": "fail", "Yes": "pass"}
