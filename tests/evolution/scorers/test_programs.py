"""The scorers that run what the agent wrote."""

import io
import json

import openpyxl
import pytest

from evolution import scorers, task_files
from evolution.scorers import cells
from evolution.task import Task
from metrics.kit import Kit
from runtime.sandboxing import find_sandbox
from tests.data import shared_data
from tests.evolution.test_task_files import head, lines
from workspaces.errors import Invalid, PawlError

pytestmark = pytest.mark.usefixtures("sandboxed")

DOUBLE = "def double(n):\n    return 2 * n\n"
FORGED = """\
import os
for pipe in range(3, 9):
    try:
        os.write(pipe, b'{"value": "\\'{\\\\"failure\\\\": \\\\"\\\\"}\\'"}\\n\\n')
    except OSError:
        pass
os._exit(0)
"""
ANYTHING = "class Any:\n    def __eq__(self, other):\n        return True\ndef double(n):\n    return Any()\n"
CASE = "import unittest\nfrom solution import double\nclass T(unittest.TestCase):\n    def test(self):\n"


def failure(task, answer):
    return scorers.load("tests", {"seconds": 1}).failure_of(task, answer, Kit(sandbox=find_sandbox))


@pytest.mark.parametrize(
    ("tests", "answer", "said"),
    [
        ("def test_it():\n    assert double(731) == 1462", DOUBLE.replace("2 *", ""), "fails a hidden test"),
        (CASE + "        self.assertEqual(double(731), 1462)", DOUBLE, ""),
        (CASE + "        self.assertEqual(double(731), 0)", DOUBLE, "fails a hidden test"),
        ("assert double(731)", "def double(n):\n    return {}[n]", "raises KeyError at `return {}[n]`"),
        ("assert double(731)", "print('OK')\nraise SystemExit(0)", "raises SystemExit (0) at `raise SystemExit(0)`"),
        ("assert double(731)", FORGED, "ends before its tests do"),
        ("assert double(731) == 1462", ANYTHING, "returns an object that equals anything"),
        ("assert double(731)", "I cannot do that.", "does not parse: invalid syntax"),
    ],
)
def test_only_a_program_that_meets_its_tests_passes_and_no_test_is_given_away(tests, answer, said):
    assert failure(Task("1", "Double it.", tests), answer) == said


def test_published_tasks_are_scored_by_their_tests_and_their_extra_inputs():
    [human], [_, prime] = head("code/humaneval.jsonl", 1), head("code/mbppplus.jsonl", 2)
    first, second = (task for _, task in task_files.read(lines([human, prime]), {}))
    assert failure(first, human["canonical_solution"]) == ""
    assert failure(first, "    return True") == "fails a hidden test"
    assert failure(second, f"Here:\n```python\n{prime['canonical_solution']}\n```") == ""
    assert failure(second, "def is_not_prime(n):\n    return n in (1, 10, 35)") == "fails a hidden test"


def test_a_missing_sandbox_is_refused_at_preflight_and_is_a_fault_later(bench_of, settings):
    bench, scorer, task = bench_of(), scorers.load("tests"), Task("1", "Double it.", "assert double(2) == 4")
    assert bench.score(scorer, task, DOUBLE).value == 1
    assert bench.asked == ["Double it."]
    settings.PAWL_SANDBOX = "none"
    with pytest.raises(Invalid, match="needs the sandbox"):
        scorer.check([task], bench.setting)
    with pytest.raises(PawlError, match="sandbox"):
        bench.score(scorer, task, DOUBLE)


def test_a_query_is_scored_by_its_result_on_the_database_that_main_has(bench_of):
    bench = bench_of({"data/music.sqlite": shared_data("spider/db/concert_singer.sqlite").read_bytes()})
    scorer, task = (
        scorers.load("sql"),
        Task("1", "Who sings, oldest first?", "SELECT name, age FROM singer ORDER BY age DESC"),
    )
    scorer.check([task], bench.setting)
    right = "```sql\nselect s.age, s.name from singer s order by -s.age;\n```"
    assert bench.score(scorer, task, right, {"data/music.sqlite": "emptied"}).value == 1
    for answer, said in {
        "SELECT name, age FROM singer ORDER BY age": "the right rows in the wrong order",
        "SELECT nom FROM singer": "no such column: nom",
        "DROP TABLE singer": "only reads",
    }.items():
        score = bench.score(scorer, task, answer)
        assert (score.value, said in score.feedback, "DESC" in score.feedback) == (0, True, False)
    for faulty, said in [
        (Task("2", "?", "SELECT 1", {"database": "zoo.db"}), "'zoo.db' is neither a file on main"),
        (Task("2", "?", "SELECT nom FROM singer"), "fails on its database"),
    ]:
        with pytest.raises(Invalid, match=f"scored: 2 .*{said}"):
            scorer.check([task, faulty], bench.setting)


def workbook(*rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


BOOKS = {"eval/in.xlsx": workbook([1, 2]), "eval/right.xlsx": workbook([1, 2, 3.0, "A note"])}
SUM = Task("1", "Add them up in C1.", "eval/right.xlsx", {"workbook": "eval/in.xlsx", "cells": "A1:C1"})


def test_an_agent_with_no_shell_changes_a_workbook_by_a_program(bench_of):
    bench, scorer = bench_of(BOOKS), scorers.load("workbook")
    scorer.check([SUM], bench.setting)
    code = "import openpyxl\nb = openpyxl.load_workbook('in.xlsx')\nb.active['C1'] = '=A1+B1'\nb.save('in.xlsx')"
    score = bench.score(scorer, SUM, f"```python\n{code}\n```")
    assert (score.value, "B1: 2" in bench.asked[0]) == (0, True)
    assert "1 of 3 cells. Sheet!C1 holds “=A1+B1” and should hold “3”. Formulas are not" in score.feedback
    for target, said in {
        "eval/gone.xlsx": "not a file on main",
        '{"A1:B2": 1}': "one cell",
        "eval/notes.md": "xlsx",
    }.items():
        with pytest.raises(Invalid, match=said):
            scorer.check([Task("2", "?", target)], bench.setting)


def test_an_agent_with_a_folder_changes_the_workbook_and_cannot_copy_the_answer(bench_of, monkeypatch):
    script = 'cp eval/right.xlsx "$PAWL_WORKDIR/in.xlsx" || cp skills/made.bin "$PAWL_WORKDIR/in.xlsx"; echo Done'
    agent = json.dumps({"command": ["sh", "-c", script]})
    bench, scorer = bench_of({**BOOKS, "manifest.yaml": f"agent: {agent}"}), scorers.load("workbook")
    assert bench.score(scorer, SUM).feedback == "The agent did not save in.xlsx in its working folder."
    made = {"skills/made.bin": workbook([1, 2, 3])}
    assert bench.score(scorer, SUM, changes=made).value == 1
    assert bench.kit.performance.snapshot == bench.kit.snapshot
    assert bench.score(scorer, Task("2", "?", '{"C1": 3}', SUM.context), changes=made).value == 1
    monkeypatch.setattr(cells, "MOST_CELLS", 2)
    with pytest.raises(Invalid, match="more than 2 cells"):
        scorer.check([SUM], bench.setting)
