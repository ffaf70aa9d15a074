"""A metric's life, through REST and with real jobs."""

import json
from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from metrics import examining, examples, labels, loop, runs, trials
from metrics.models import Example, Label, Metric
from metrics.output_files import Opinion, read_outputs
from metrics.outputs import Output
from runtime import jobs
from runtime.models import Job
from tests.scenes import add_traces, bless, drain, refund

AT = "/api/v1/workspaces/shop/"


def reports(labelled=10, count=60, flaw="Kindly see the annexe."):
    """Every other report has a flaw that no op of the pack knows."""
    random = Random(0)
    for number in range(count):
        facts = f"town={random.choice(['Leeds', 'Porto', 'Graz'])}, visitors={number + 100}"
        town, visitors = (fact.partition("=")[2] for fact in facts.split(", "))
        said = f"The town of {town} had {visitors} visitors. " + (flaw if number % 2 else "That is the news.")
        label = {"label": "fail" if number % 2 else "pass"} if number < labelled else {}
        yield {"id": f"r{number}", "task_id": number, "input": facts, "output": said, **label}


def data_of(rows):
    return "\n".join(map(json.dumps, rows)).encode()


def upload(api, path, rows, **fields):
    return api.post(AT + path, {"file": SimpleUploadedFile("rows.jsonl", data_of(rows)), **fields}, format="multipart")


def finish(response):
    assert response.status_code == 202, response.data
    drain()
    job = Job.objects.get(pk=response.data["id"])
    assert job.state == "done", job.error
    return job.result


def evolved(access, rows, **options):
    metric = examples.create(access, "report", read_outputs(data_of(rows)))
    runs.start(access, metric, loop.Options(**options))
    drain()
    return metric


@pytest.fixture
def api(shop, root, api_of):
    return api_of(root)


def test_from_ten_labels_to_a_metric_that_grades_is_audited_inspected_and_changed(api, monkeypatch):
    at = f"metrics/{upload(api, 'metrics/', reports(), pack='report').data['id']}/"
    done = finish(api.post(f"{AT}{at}runs/", {}))
    assert "has not been audited" in done["standing"]

    fresh = list(reports(0, 66))[60:]
    job = upload(api, "gradings/", fresh)
    assert finish(job)["verdicts"] == {"pass": 3, "fail": 3, "abstain": 0}
    rows = api.get(f"{AT}gradings/{job.data['id']}/").data["results"]
    assert [(row["id"], row["verdict"]) for row in rows[:2]] == [("r60", "pass"), ("r61", "fail")]
    [name] = rows[1]["fired"]

    op = api.get(f"{AT}{at}ops/{name}/").data
    assert (op["history"][0]["event"], op["tally"]["precision"]) == ("born", 1)
    assert set(op["history"][0]["parents"]) <= {"r1", "r3", "r5", "r7", "r9"}
    firing = op["firings"][0]
    assert firing["finding"]["reason"]
    tree = api.get(f"{AT}{at}versions/1/", {"example": firing["example"]["example"]}).json()["tree"]
    assert [node["answer"] for node in tree] == ["clean", "drawback"]

    for row in api.get(f"{AT}{at}queue/", {"audit": True}).data:
        assert row["split"] == "locked"
        api.put(f"{AT}{at}examples/{row['example']}/label/", {"label": int(row["id"][1:]) % 2 == 0})
    audit = api.get(AT + at).data["newest"]["audit"]
    assert audit["low"] < audit["agreement"] == 1

    with monkeypatch.context() as patch:  # Every verdict that it needs is cached.
        patch.setattr(examining, "examine", None)
        finish(upload(api, "gradings/", fresh))

    town = {"kind": "phrases", "phrases": ["Porto"]}
    assert finish(api.post(f"{AT}{at}trials/", {"definition": town, "output": "In Porto."}))["quote"] == "Porto"
    assert api.patch(f"{AT}{at}ops/{name}/", {"definition": town}).data["version"] == 2
    drain()
    difference = api.get(f"{AT}{at}versions/2/", {"against": 1}).json()["difference"]
    assert (difference["edited"], difference["changed"] > 0) == ([name], True)
    assert finish(upload(api, "gradings/", fresh, metric=done["metric"], version=1))["verdicts"]["fail"] == 3

    assert api.patch(f"{AT}{at}ops/{name}/", {"retired": True}).data["tier"] == "retired"
    assert name not in finish(api.post(f"{AT}{at}runs/", {}))["expression"].replace(f"{name}_", "")
    assert api.patch(f"{AT}{at}ops/{name}/", {"pinned": True}).data["tier"] == "active"
    assert api.get(AT + at).data["newest"]["expression"].startswith(f"any({name},")
    assert "cannot use nothing" in api.post(f"{AT}{at}versions/", {"expression": "nothing"}).data["error"]["message"]


def test_splits_ignore_the_seed_and_locked_labels_steer_nothing(shop):
    first = evolved(shop, reports(60), seed=1)
    locked = set(first.examples.filter(locked=True).values_list("key", flat=True))
    flip = {"pass": "fail", "fail": "pass"}
    lying = [
        row | {"label": flip[row["label"]], "reason": "town"} if row["id"] in locked else row for row in reports(60)
    ]
    second, third = evolved(shop, reversed(lying), seed=1), evolved(shop, reports(60), seed=2, rounds=1)
    assert locked
    assert locked == set(third.examples.filter(locked=True).values_list("key", flat=True))
    told = [list(metric.rounds.values_list("text", "score")) for metric in (first, second)]
    assert told[0] == told[1]
    assert (first.rounds.last().locked, second.rounds.last().locked) == (1, 0)


def test_labels_of_one_class_ask_for_the_other_and_nothing_is_lost(api):
    rows = [row | {"label": "pass"} if "label" in row else row for row in reports(3)]
    at = f"metrics/{upload(api, 'metrics/', rows, pack='report').data['id']}/"
    assert "no output labelled fail" in api.post(f"{AT}{at}runs/", {}).data["error"]["message"]
    refused = upload(api, f"{at}labels/", [{"id": "r1", "label": "no"}, {"id": "r99", "label": "no"}])
    assert "Line 2 labels 'r99'" in refused.data["error"]["message"]
    assert Example.objects.get(key="r1").label.passing == 1
    assert upload(api, f"{at}labels/", [{"id": "r1", "label": 0.1}]).data == {"added": 1}
    assert api.post(f"{AT}{at}runs/", {"rounds": 1}).status_code == 202
    assert upload(api, f"{at}examples/", [{"id": "r1", "output": "Other."}]).status_code == 409


def test_a_run_that_is_cut_off_goes_on_from_its_last_round(shop, monkeypatch):
    whole = evolved(shop, reports())
    advance, started = loop.advance, []

    def dying(study, last, options):
        started.append(last.number)
        if started == [0, 1, 2]:
            raise jobs.Interrupted
        return advance(study, last, options)

    monkeypatch.setattr(loop, "advance", dying)
    resumed = evolved(shop, reports())
    assert started[:4] == [0, 1, 2, 2]
    assert list(resumed.rounds.values_list("text", "stale")) == list(whole.rounds.values_list("text", "stale"))


def test_a_model_proposes_ops_from_reasons_and_the_birth_gate_decides(shop, model_for):
    ideas = [{"kind": "nonsense"}, {"kind": "phrases", "phrases": ["town"]}, {"kind": "pattern", "pattern": "ann.xe"}]
    server = model_for(shop, json.dumps({"drawback": "", "ops": list(map(json.dumps, ideas))}), role="proposer")
    metric = evolved(shop, [row | {"reason": "It sends me elsewhere."} for row in reports()])
    version = metric.versions.get()
    assert [op.definition.get("pattern") for op in version.ops.values()][1:] == ["ann.xe"]
    asked = json.dumps([request.body for request in server.requests])
    assert "It sends me elsewhere." in asked
    assert not any(example.output.input in asked for example in metric.examples.filter(locked=True))
    assert shop.workspace.model_calls.filter(role="proposer").count() == len(server.requests)


def test_a_judge_op_is_tried_with_the_reasons_that_it_grades_with(shop, model_for):
    metric = evolved(shop, [row | {"reason": "It sends me elsewhere."} for row in reports()])
    Label.objects.update(reason="A later thought.")
    server = model_for(shop, "{}", role="check")
    trials.start(shop, metric, {"kind": "judge", "question": "Is it rude?"}, Output("", "", "Report.", "No."))
    drain()
    asked = json.dumps([request.body for request in server.requests])
    assert "It sends me elsewhere." in asked
    assert "A later thought." not in asked


def test_blessings_and_rulings_are_labels(shop):
    [golden] = bless(shop, refund(1))
    bad, plain = add_traces(shop, refund(2), refund(3))
    labels.rule_on(shop, bad, Opinion(0, "Too curt."))
    metric = examples.create(shop, "trace", None)
    found = metric.examples.order_by("trace").values_list("trace", "label__passing", "label__source")
    assert list(found) == [(golden.trace_id, 1, "blessing"), (bad.pk, 0, "ruling"), (plain.pk, None, None)]
    labels.rule_on(shop, bad, None)
    examples.take_traces(Metric.objects.get())
    assert runs.class_wanted(metric) == "fail"


def test_only_an_instance_admin_names_a_database_and_nobody_sees_its_password(api, shop, join, api_of):
    url = {"url": "postgresql://reader:p%40ss@db.example/shop?password=x"}
    assert api_of(join(shop, "admin").actor.user).put(f"{AT}databases/main/", url).status_code == 403
    assert api.put(f"{AT}databases/main/", {"url": "file:///etc/passwd"}).status_code == 400
    assert api.put(f"{AT}databases/main/", url).data == {"name": "main", "place": "postgresql://db.example/shop"}
