import gzip
import json

import pytest

from evolution import task_files
from evolution.task import Split, Task
from skills.files import File
from tests.data import shared_data
from workspaces.errors import Invalid, TooLarge


def read(data, main=()):
    return [task for _, task in task_files.read(data.encode() if isinstance(data, str) else data, dict(main))]


def head(name, count=3):
    with shared_data(name).open() as stream:
        return [json.loads(next(stream)) for _ in range(count)]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_a_text_context_is_shown_and_an_object_is_kept_for_the_scorer():
    rows = 'ID;Input;Target;Split;Context;label\n1;Why?;7;Val;It rained.;x\n2;Who?;;test;"{""a"": 1}";y\n'
    assert read(rows) == [
        Task("1", "Why?\n\nIt rained.", "7", {}, Split.DEV),
        Task("2", "Who?", "", {"a": 1}, Split.LOCKED),
    ]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("", "empty"),
        ("input,target\n", "no tasks"),
        ("question,answer\nWhy?,So.\n", "header with the column input"),
        ('{"input": "a"}\n{"text": "b"}\n', 'Line 2 needs the column "input".* It has text'),
        ("input,target\n ,7\n", "Line 2 has an empty input"),
        ("input,split\na,later\n", "Line 2 has the split 'later'"),
        ('input,context\na,"{""answer"": 1"\n', "Line 2 has a context that begins like an object"),
        ('{"prompt": "def f():", "entry_point": "f"}', "has no test"),
        ("question,db_id,query\nWhy?,zoo,SELECT 1\n", "Line 2 needs the database zoo.sqlite"),
        ("question,db_id,query\nWhy?,junk,SELECT 1\n", "not a readable SQLite database"),
        (gzip.compress(b"input\na\n")[:-9], "damaged gzip"),
    ],
)
def test_a_bad_file_is_refused_with_what_it_needs(data, said):
    with pytest.raises(Invalid, match=said):
        read(data, {"junk.db": File(b"no database " * 100)})


def test_too_many_or_too_long_tasks_are_refused(monkeypatch):
    monkeypatch.setattr(task_files, "MOST_TASKS", 2)
    monkeypatch.setattr(task_files, "TASK_CHARACTERS", 20)
    with pytest.raises(TooLarge, match="more than 2 tasks"):
        read("input\na\nb\nc\n")
    with pytest.raises(TooLarge, match="Line 2 holds more than 20"):
        read("input\n" + "a" * 21)


@pytest.mark.parametrize("name", ["humaneval", "mbppplus"])
def test_published_code_tasks_show_the_prompt_and_nothing_hidden(name):
    rows = head(f"code/{name}.jsonl")
    for row, task in zip(rows, read(gzip.compress(lines(rows))), strict=True):
        assert (task.id, task.target) == (row["task_id"], "")
        assert row["prompt"].strip() in task.input
        assert task.context["tests"] not in task.input
        assert row["canonical_solution"].strip() not in task.input


def test_spider_tasks_show_the_schema_of_a_database_on_main():
    path = "database/concert_singer/concert_singer.sqlite"
    main = {path: File(shared_data("spider/db/concert_singer.sqlite").read_bytes())}
    rows = head("spider/tasks.jsonl")
    published = [{"db_id": r["db_id"], "query": r["gold_sql"], "question": r["question"], "sql": {}} for r in rows]
    for data in (lines(rows), json.dumps(published, indent=4)):
        task = read(data, main)[0]
        assert (task.target, task.context) == (rows[0]["gold_sql"], {"database": path})
        assert task.input.startswith(rows[0]["question"])
        assert ('CREATE TABLE "singer"' in task.input, task.target in task.input) == (True, False)
