import io
import json
import zipfile
from pathlib import Path

import pytest
from asgiref.sync import async_to_sync
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import UniqueConstraint

from evolution import preflight, runs, task_sets, verifying
from evolution.task import GOLDEN, Task
from judging import calibration, reports
from metrics import examples, surveys
from operations.archives import imports, references, scope, stored, tables
from operations.archives.backups import LIVE_STATE
from runtime import sealing
from runtime.models import Job
from skills import edits
from skills.models import Remote
from skills.repositories import commit_of, contents_of
from tests.evolution import rig
from tests.operations.scenes import LEDGER, altered, everything, exported, live_in
from tests.scenes import SKILL, adding, bless, drain, graded_metric, judged, line, refund, shop_model
from traces import importing, privacy, store
from traces.folders import blobs, snapshots
from traces.models import Footprint
from workspaces.access import Actor
from workspaces.errors import Conflict, Invalid
from workspaces.fields import DocumentField
from workspaces.models import Workspace

SAMPLE = Path(__file__).with_name("version-1.pawl")
OF_THE_INSTALL = {"workspaces.User", "workspaces.Identity", "workspaces.SignInLink", *LIVE_STATE}
HOLD_NO_IDS = """
    evolution.Generation: audit memory proposal record
    evolution.Run: checkpoint preflight result settings
    evolution.Sample: attempt skills
    judging.Alarm: edits
    judging.Drift: changes
    judging.Opinion: answer
    judging.Replay: hard_effects hearing hunks skills_read tools_called
    judging.Verdict: approved beneath culprit damage edited_skills estimate misrouted protected uncovered
    metrics.Example: content
    metrics.Grade: findings
    metrics.MetricVersion: fitted guidance
    metrics.OpEvent: parents
    metrics.OpVersion: definition
    operations.Channel: events
    operations.DiscardedPack: blobs
    runtime.Lookup: hosts
    skills.Edit: paths
    traces.CallMark: steps
    traces.Folder: left_out
    traces.Footprint: stored_work
    traces.GoldenVersion: stored_cassette stored_conduct stored_criteria stored_facts stored_files stored_matchers
    traces.GoldenVersion: warnings
    traces.Grant: hosts sealed_secrets
    traces.ListedTool: listing
    traces.LocalTask: stored_calls
    traces.ReceivedSpan: body
    traces.Sighting: call
    traces.ToolServer: hosts
    traces.Trace: messages metadata tools
"""


def counts(workspace):
    return {
        model._meta.label: model._base_manager.filter(**{path: workspace.pk}).count()
        for model, path in scope.exported().items()
        if model._meta.label != "workspaces.AuditEntry"
    }


def evidence(workspace):
    return [
        (verdict.reason, row.version.golden.name, row.suspect, row.counted, row.why, len(row.old), len(row.new))
        for edit in workspace.edits.order_by("number")
        for verdict in edit.verdicts.all()
        for row in reports.goldens_of(verdict)
    ]


def files_left(workspace):
    footprint = Footprint.objects.get(trace__workspace=workspace, start__isnull=False)
    values = [snapshots.tree_of(footprint.start).files["ledger"].value, footprint.work.files[0].new.value]
    return [blobs.get(workspace, value).decode() for value in values]


@async_to_sync
async def body_of(response):
    return b"".join([chunk async for chunk in response.streaming_content])


def test_every_model_is_exported_or_left_out_on_purpose():
    exported = {model._meta.label for model in scope.exported()}
    ours = {
        model._meta.label
        for model in tables.models_of(apps)
        if not model._meta.app_config.name.startswith("django.")
        and not model._meta.label.startswith("workspaces.User_")
    }
    assert ours - exported == scope.LEFT_OUT | OF_THE_INSTALL


def test_an_exported_model_can_be_copied_within_one_install():
    for model in scope.exported().keys() - {Workspace}:
        fields = tables.fields_of(model)
        keys = {field.name for field in fields if field.is_relation}
        unique = [{field.name} for field in fields if field.unique and field.name != "id"]
        unique += [set(each.fields) for each in model._meta.constraints if isinstance(each, UniqueConstraint)]
        assert all(columns & keys for columns in unique), f"{model._meta.label} would clash with its original"


def test_every_json_column_says_where_it_holds_ids():
    rows = (row.split() for row in HOLD_NO_IDS.strip().splitlines())
    plain = {(label.rstrip(":"), column) for label, *columns in rows for column in columns}
    documents = {
        (model._meta.label, field.name)
        for model in scope.exported()
        for field in tables.fields_of(model)
        if isinstance(field, DocumentField)
    }
    assert documents == plain | references.PATHS.keys()
    assert all(apps.get_model(label) for paths in references.PATHS.values() for label in paths.values())


def test_a_copy_beside_its_original_is_whole_and_goes_its_own_way(shop, model_for, api_of, root, join, client):
    live_in(shop, model_for)
    join(shop, "reviewer", "ada")
    original, api = shop.workspace, api_of(root)
    response = api.get("/api/v1/workspaces/shop/export/")
    assert response["Content-Disposition"].startswith('attachment; filename="shop-')
    data, before = body_of(response), counts(original)
    with zipfile.ZipFile(io.BytesIO(data)) as members:
        assert json.loads(members.read("pawl.json"))["format"] == 1
        assert b"made-up-key" not in b"".join(map(members.read, members.namelist()))
        assert json.loads(members.read("tables/workspaces.User.jsonl").splitlines()[0]) == [root.pk, "root"]

    def send(**fields):
        return api.post("/api/v1/workspace-imports/", {"file": SimpleUploadedFile("a", data), **fields}, "multipart")

    assert "another name" in send().json()["error"]["message"]
    assert send(name="../up").status_code == 400
    assert send(name="copy").json() == {"name": "copy", "warnings": []}

    access = Actor(root).open("copy")
    copy = access.workspace
    assert counts(copy) == counts(original) == before
    assert evidence(copy) == evidence(original)
    assert any(suspect for _, _, suspect, *_ in evidence(copy))
    columns = ("messages", "metadata", "created_at")
    assert [*copy.traces.order_by("pk").values(*columns)] == [*original.traces.order_by("pk").values(*columns)]
    assert files_left(copy) == [LEDGER, LEDGER + "refund\n"]
    assert copy.members.get(user__username="ada").role == "reviewer"
    assert sealing.unseal(copy.model_settings.get().sealed_key) == "made-up-key"
    assert privacy.preview(access, "ada@shop.test") == privacy.preview(shop, "ada@shop.test")

    held = [
        ("runtime.Job", column, getattr(job, column)) for job in copy.jobs.all() for column in ("payload", "result")
    ]
    for model, path in scope.exported().items():
        ids = {id for label, column, it in held for id in references.ids_in(label, column, it, model._meta.label)}
        assert model._base_manager.filter(pk__in=ids, **{path: copy.pk}).count() == len(ids), model
    metric = copy.metrics.get()
    assert surveys.jobs_of(metric).count() == surveys.jobs_of(original.metrics.get()).count() > 0
    examples.take_traces(metric)
    assert metric.examples.count() == before["metrics.Example"]

    client.force_login(root)
    assert b"BLOCK" in client.get("/w/copy/edits/2/").content
    assert all(standing.reproducible for standing in calibration.standings(copy).values())
    main = commit_of(original)
    assert judged(access, adding("Be kind.")).decision == "PASS"
    assert commit_of(original) == main != commit_of(copy)
    assert counts(original) == before


def test_a_copy_keeps_its_runs_with_their_evidence(make_workspace, model_for, root, tmp_path):
    pets = make_workspace(rig.PETS, "pets")
    model_for(pets, rig.solver)
    rig.finished(pets, "eval", count=6)
    bless(pets, refund(1))
    task_sets.from_goldens(pets)
    task_sets.freeze(pets, [Task("a", "What is 0 + 1?", context={"golden": 1})], "sums")

    copy = imports.read(Actor(root), exported(pets), "copy").workspace

    run = copy.runs.get()
    assert (run.state, run.job.lane, run.job.payload) == ("done", run.lane, {"run": run.pk})
    assert str(copy.key) in run.evidence.name
    assert not verifying.verify(rig.exported(Actor(root).open("copy"), run, tmp_path)).problems
    [task] = task_sets.tasks_of(copy.task_sets.get(name="goldens"))
    assert task.context == {GOLDEN: copy.goldens.get().version.pk}
    assert task_sets.tasks_of(copy.task_sets.get(name="sums"))[0].context == {"golden": 1}


@pytest.mark.parametrize("scorer", ["goldens", "metric"])
def test_a_run_that_names_moved_ids_finishes_in_the_copy_with_sound_evidence(shop, model_for, root, tmp_path, scorer):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    named = {"metric": str(graded_metric(shop)[0].metric_id)} if scorer == "metric" else {}
    options = preflight.read_options({"scorer": scorer, "scorer_options": named})
    preflight.prepare(shop, "eval", task_sets.from_goldens(shop), options)

    imports.read(Actor(root), exported(shop), "copy")

    copy = Actor(root).open("copy")
    runs.authorise(copy, copy.workspace.runs.get())
    drain()
    run = copy.workspace.runs.get()
    assert run.options.scorer_options == (named and {"metric": str(run.metric.metric_id)})
    assert verifying.verify(rig.exported(copy, run, tmp_path)).problems == []


def test_another_install_gets_no_secrets_and_starts_no_work(shop, model_for, root, join, settings):
    model_for(shop, "Hello", api_key="made-up-key")
    Remote.objects.create(workspace=shop.workspace, url="http://127.0.0.1:9/a.git", branch="main")
    shop.workspace.connections.create(name="orders", place="db", sealed_url=sealing.seal("postgresql://db"))
    privacy.add(shop, "email")
    leaver = join(shop, "admin", "ada")
    edits.submit_changes(leaver, adding("Be brief."))
    importing.start(shop, [SimpleUploadedFile("a.jsonl", line(refund(1)).encode())])
    stand_in, file = privacy.preview(shop, "ada@shop.test"), exported(leaver)
    leaver.actor.user.delete()
    settings.SECRET_KEY = "another install's"

    imported = imports.read(Actor(root), file, "moved")

    moved = imported.workspace
    assert imported.warnings == [
        "These people have no account here, and so are not members: ada.",
        "Secrets do not leave the install that sealed them. Set these again: connections (1), model settings (1).",
        "Cancelled 2 jobs that had not finished. Edits being judged are held.",
        "Pushing to the git remote is off, in case the original still pushes there.",
    ]
    assert (moved.model_settings.get().has_key, moved.connections.count()) == (False, 0)
    assert [member.user for member in moved.members.all()] == [root]
    assert moved.edits.values_list("state", "author", "user").get() == ("held", "ada", None)
    assert not moved.jobs.filter(kind__in=["judge", "import"], state__in=Job.OPEN).exists()
    assert privacy.preview(Actor(root).open("moved"), "ada@shop.test") == stand_in
    [upload] = stored.awaited(shop.workspace.jobs.all())
    assert default_storage.exists(upload)


def test_admins_export_and_only_instance_admins_import(shop, join, api_of, client):
    admin, reviewer = join(shop, "admin").actor.user, join(shop, "reviewer").actor.user
    assert api_of(reviewer).get("/api/v1/workspaces/shop/export/").status_code == 403
    assert api_of(admin, purpose="agent").get("/api/v1/workspaces/shop/export/").status_code == 403
    client.force_login(admin)
    data = body_of(client.post("/w/shop/settings/data/export/"))

    def form():
        return {"file": SimpleUploadedFile("a", data), "name": "copy"}

    refusal = api_of(admin).post("/api/v1/workspace-imports/", form(), "multipart")
    assert "addresses and commands" in refusal.json()["error"]["message"]
    assert client.post("/import/", form()).status_code == 403
    assert Workspace.objects.count() == 1
    client.force_login(shop.actor.user)
    assert client.post("/import/", form()).url == "/w/copy/"


def test_a_damaged_or_newer_file_is_refused_and_leaves_nothing(shop, root, settings):
    bless(shop, refund(1))
    calibration.stage_of(shop.workspace)
    file, key = exported(shop), shop.workspace.key
    data, members = file.getvalue(), zipfile.ZipFile(file)
    [snapshot] = (name for name in members.namelist() if name.startswith("storage/"))
    middle = members.getinfo(snapshot).header_offset + 250
    golden, snapshots = "tables/traces.Golden.jsonl", "tables/skills.Snapshot.jsonl"
    astray = json.dumps([10**9 if value == shop.workspace.pk else value for value in json.loads(members.read(golden))])
    cases = [
        (io.BytesIO(b""), "not a backup or an export"),
        (io.BytesIO(data[:-40]), "cut short"),
        (io.BytesIO(data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]), "fails its checksum"),
        (altered(file, {"format": 2}), "newer release.*version 2"),
        (altered(file, {"migrations": [["traces", "9999_later"]]}), "newer release.*9999_later"),
        (altered(file, {"kind": "backup"}), "pawl restore"),
        (altered(file, members={snapshot: None}), "added or lost"),
        (altered(file, members={snapshot: None, f"storage/snapshots/{key}/../x": b""}), "outside its folder"),
        (altered(file, members={f"repositories/{key}.git/pack": b"PACK"}), "index-pack"),
        (altered(file, members={golden: b""}), "has 0 rows, and should have 1"),
        (altered(file, members={golden: b"[1]"}), "row 1 of traces.Golden"),
        (altered(file, members={golden: astray}), "do not fit together"),
        (altered(file, members={snapshots: members.read(snapshots).replace(str(key).encode(), b"x")}), "not the work"),
    ]

    def held():
        return everything(), sorted(stored.lasting()), sorted(settings.PAWL_REPOSITORIES.iterdir())

    before = held()
    for broken, cause in cases:
        with pytest.raises(Invalid, match=cause):
            imports.read(Actor(root), broken, "copy")
    with pytest.raises(Conflict):
        imports.read(Actor(root), file, "SHOP")
    assert held() == before


def test_a_file_of_version_1_opens_through_the_migrations_that_came_after_it(root, model_for, settings):
    """The sample is of `live_in`, with the tables of the first migrations. It is never made again."""
    settings.MIGRATION_MODULES = {}
    with SAMPLE.open("rb") as file:
        workspace = imports.read(Actor(root), file).workspace
        then = json.loads(zipfile.ZipFile(file).read("pawl.json"))["tables"]

    now = counts(workspace)
    kept = then.keys() - {"workspaces.User", "workspaces.AuditEntry", "operations.Channel"}
    assert {label: now[label] for label in kept} == {label: then[label]["rows"] for label in kept}
    assert [*workspace.edits.order_by("number").values_list("state", flat=True)] == ["merged", "reverted"]
    assert [suspect for _, _, suspect, *_ in evidence(workspace)] == [False, True]
    assert contents_of(workspace).files[SKILL].data.endswith(b"Be brief.\n")
    assert files_left(workspace) == [LEDGER, LEDGER + "refund\n"]
    assert [call.tool for call in workspace.goldens.get().version.cassette] == ["get_order", "refund_order"]
    assert store.find(workspace, search="refunded").count() == 3
