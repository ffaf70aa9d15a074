import subprocess
import sys

import pytest

from evolution import scorers
from evolution.scorers import Attempt
from evolution.task import Task
from tests.data import ROOT
from workspaces.errors import Invalid


@pytest.mark.parametrize(
    ("name", "options", "target", "right", "wrong"),
    [
        ("exact", {}, "card_arrival", [" Card_Arrival.\n", "`card_arrival`"], ["", "not card_arrival", "card"]),
        ("exact", {"case_sensitive": "true"}, "Paris", ['"Paris".'], ["paris"]),
        ("exact", {}, ".", ["."], [""]),
        ("contains", {}, "no", ["Well, NO."], ["I know nothing"]),
        ("contains", {}, "42", ["It is 42.", "$42.00", "42kg"], ["142", "42.5", "0.42", "-42", "42,000"]),
        ("contains", {}, "C++ (17)", ["Use c++  (17)!"], ["Use C (17)"]),
        ("contains", {}, "東京", ["首都は東京です"], ["京都"]),
        ("regex", {}, r"\d{3}-\d\d", ["See 123-45."], ["12-345"]),
        ("regex", {"pattern": "yes|no", "whole": "yes"}, "", ["no\n"], ["nope"]),
    ],
)
def test_an_answer_is_read_as_a_person_would(name, options, target, right, wrong):
    scorer, task = scorers.load(name, options), Task("1", "?", target)
    scores = [scorer.grade(task, Attempt(answer)) for answer in right + wrong]
    assert [score.value for score in scores] == [1] * len(right) + [0] * len(wrong)
    assert (target or options["pattern"]) in scores[-1].feedback


@pytest.mark.parametrize(
    ("name", "target", "said"),
    [
        ("exact", "", "Give each a target"),
        ("regex", "(", "not a regular expression"),
        ("tests", "Paris", "No test would run"),
        ("tests", "def check(candidate):\n    assert candidate()", "entry_point"),
        ("tests", "def test_it(tmp_path):\n    assert f()", "fixtures"),
        ("tests", "assert f(", "not valid Python"),
    ],
)
def test_preflight_names_the_tasks_that_cannot_be_scored(name, target, said):
    with pytest.raises(Invalid, match=rf"1 task cannot be scored: b \(“Why\?”\).*{said}"):
        scorers.load(name).check([Task("a", "How?", "assert f()"), Task("b", "Why?", target)], None)


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("exakt", {}, "no scorer 'exakt'. Choose one of exact, "),
        ("exact", {"case": "1"}, "case is not an option of the exact scorer. Its options are case_sensitive"),
        ("tests", {"seconds": "soon"}, "the option seconds should be a valid integer"),
        ("regex", {"pattern": "["}, "the option pattern is not a regular expression"),
        ("command", {"command": "sh 'a"}, "open quote"),
        ("command", {"results": "../a.json"}, "outside the workspace"),
    ],
)
def test_a_wrong_name_or_option_is_explained(name, options, said):
    with pytest.raises(Invalid, match=said):
        scorers.load(name, options)


def test_every_scorer_loads_by_its_name_alone_and_without_django():
    code = "import sys, evolution.scorers as s; print(len([s.load(n) for n in s.BUILT_IN]), 'django' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "10 False\n"
