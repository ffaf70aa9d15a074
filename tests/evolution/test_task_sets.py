import io
import json
from collections import Counter

import openpyxl
import pytest

from evolution import splitting, task_sets
from evolution.task import Split
from runtime.chat import Message
from tests.pawl import commands
from tests.scenes import add_traces, bless, refund
from traces import privacy
from workspaces.errors import Forbidden, Invalid

quick = commands.quick

ROWS = [(f"What is {n} doubled?", 2 * n) for n in range(30)]
SETS = "/api/v1/workspaces/shop/task-sets/"


def csv_of(rows, header="input,target"):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]).encode()


def splits_of(task_set):
    return {task.input: task.split for task in task_sets.tasks_of(task_set)}


def test_the_same_tasks_give_the_same_set_and_keep_their_splits(shop, join):
    first = task_sets.from_file(shop, csv_of(ROWS), "a.csv")
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [("Target", "Input"), *(row[::-1] for row in ROWS)]:
        book.active.append(row)
    book.save(stream)
    lines = "\n".join(json.dumps({"input": asked, "target": target}) for asked, target in reversed(ROWS))
    assert {task_sets.from_file(shop, data, "b") for data in (lines.encode(), stream.getvalue())} == {first}
    tasks = task_sets.tasks_of(first)
    assert (splitting.digest_of(tasks), tasks) == (first.digest, splitting.ordered(tasks))

    grown = task_sets.from_file(shop, csv_of([*ROWS[5:], *((f"And {n}?", n) for n in range(20))]), "grown")
    assert all(splits_of(first).get(asked, split) == split for asked, split in splits_of(grown).items())
    subset = [task for task in tasks if task.split != Split.DEV]
    assert task_sets.tasks_of(task_sets.freeze(shop, subset, "hard")) == subset

    given = csv_of([(*row, "test" if row[1] < 12 else "train") for row in ROWS], "input,target,split")
    told = splits_of(task_sets.from_file(shop, given, "told"))
    assert {asked for asked, split in told.items() if split == Split.LOCKED} == {asked for asked, _ in ROWS[:6]}
    assert Counter(told.values())[Split.DEV] >= 8
    assert task_sets.from_file(shop, csv_of(ROWS), "again") == first
    with pytest.raises(Forbidden):
        task_sets.from_file(join(shop, "viewer"), csv_of(ROWS), "a.csv")


def test_tasks_are_masked_and_clashing_rows_are_named(shop):
    privacy.add(shop, "email")
    row = {"input": "Write to ann@shop.test \ud83d\0", "target": "ann@shop.test", "context": {"to": "ann@shop.test"}}
    made = task_sets.from_file(shop, json.dumps(row).encode(), "one")
    [task] = task_sets.tasks_of(made)
    assert ("ann@" in repr(task), task.target in task.input, splitting.digest_of([task])) == (False, True, made.digest)
    for data, said in {
        b"id,input\n1,a\n1,b": "Line 2 and line 3 both have the id '1'",
        b"input,split\nHi,train\nx,dev\n hi,test": r"line 2 \(train\) and line 4 \(locked\)",
    }.items():
        with pytest.raises(Invalid, match=said):
            task_sets.from_file(shop, data, "bad")
    assert shop.workspace.task_sets.count() == 1


def test_ids_that_a_mask_makes_too_long_stay_apart(shop):
    privacy.add(shop, "email")
    made = task_sets.from_file(shop, csv_of([(f"{'x' * 190} {who}@b.co", who) for who in "ac"], "id,input"), "long")
    assert [len(task.id) for task in task_sets.tasks_of(made)] == [200, 200]


def test_rest_makes_sets_and_hides_answers_from_an_agents_token(shop, root, api_of):
    api = api_of(root)
    for body, said in [({}, "Give one of"), ({"traces": True}, "No trace"), ({"goldens": True}, "no goldens")]:
        assert said in api.post(SETS, body).json()["error"]["message"]
    upload = io.BytesIO(csv_of(ROWS))
    upload.name = "doubles.csv"
    made = api.post(SETS, {"file": upload}, format="multipart").json()
    assert [made[key] for key in ("name", "train", "dev", "locked")] == ["doubles.csv", 12, 9, 9]
    assert api.get(f"{SETS}{made['id']}/").json() == made

    listing = f"{SETS}{made['id']}/tasks/"
    assert [bool(row["target"]) for row in api.get(listing, {"split": "locked"}).json()["results"]] == [True] * 9
    seen = api_of(root, purpose="agent").get(listing).json()["results"]
    assert {(row["split"], *row) for row in seen} == {("train", "id", "split", "input")}

    bless(shop, refund(1))
    add_traces(shop, refund(2), [*refund(2)[:1], Message("assistant", "Newer."), *refund(3)])
    found = {}
    for source in ("traces", "goldens"):
        rows = api.get(f"{SETS}{api.post(SETS, {source: True}).json()['id']}/tasks/").json()["results"]
        found[source] = {row["input"]: row["target"] for row in rows}
    assert found["goldens"] == {"Please refund order 1.": "Order 1 is refunded."}
    assert found["traces"] == found["goldens"] | {"Please refund order 2.": "Newer."}
    assert len(api.get(SETS).json()["results"]) == 3


def test_the_command_takes_a_file_a_number_or_traces(quick, shop, tmp_path):
    (tmp_path / "doubles.csv").write_bytes(csv_of(ROWS))
    made = json.loads(quick("tasks", "shop", tmp_path / "doubles.csv", "--json"))
    assert quick("tasks", "shop") == f"Task set {made['id']}, doubles.csv: 12 train, 9 dev, 9 locked\n"
    assert [row.split()[0] for row in quick("tasks", "shop", made["id"], "--split", "dev").splitlines()] == ["dev"] * 9
    add_traces(shop, refund(1), refund(2))
    assert quick("tasks", "shop", "traces", "--rows").count("Please refund") == 2
    assert quick("tasks", "shop", "traces", "--rows", "--search", '"order 2"').count("Please refund") == 1
    with pytest.raises(Invalid, match="is not a file"):
        quick("tasks", "shop", "gone.csv")
