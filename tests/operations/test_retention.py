from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.utils import timezone

from judging import costs, reports
from judging.models import Replay
from metrics import labels
from metrics.models import CachedFinding
from metrics.output_files import Opinion
from operations import retention
from operations.archives import stored, tables
from operations.models import Retention
from operations.retention import batching, old_traces, packs
from runtime.models import Event, Job
from tests.operations.scenes import LEDGER, folder_of, live_in, with_files
from tests.scenes import add_traces, adding, bless, drain, judged, refund
from traces.folders import blobs, snapshots
from traces.models import Folder, Sighting, Trace

URL = "/api/v1/workspaces/shop/retention/"


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by so many days."""
    now = timezone.now

    def later(days):
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(days=days))

    return later


def prune(access):
    blobs.cache.contents.clear()
    job = retention.start(access)
    drain()
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.result["traces"]


def packs_of(workspace):
    return {name for name in stored.lasting(str(workspace.key)) if name.endswith(".pack")}


def test_what_points_at_a_trace_is_known_to_keep_it_or_to_go_with_it():
    pointing = {
        model._meta.label
        for model in tables.models_of(apps)
        if any(field.related_model is Trace for field in tables.fields_of(model))
    }
    keeping = {"traces.Golden", "traces.GoldenVersion", "metrics.Example", "metrics.TraceLabel", "evolution.Sample"}
    assert pointing == keeping | old_traces.ONLY_DESCRIBE


def test_old_traces_go_in_batches_and_all_that_is_rested_on_stays(shop, make_workspace, model_for, later, monkeypatch):
    live_in(shop, model_for)
    workspace, bank = shop.workspace, make_workspace(name="bank")
    add_traces(bank, refund(1))
    rested_on = set(workspace.traces.values_list("pk", flat=True))
    labelled, *_ = add_traces(shop, *map(refund, range(10, 16)))
    labels.rule_on(shop, labelled, Opinion(1.0))
    drain()
    Sighting.objects.create(workspace=workspace, session="s", key="k", tool="t", size=1, call={})
    paid_for = set(CachedFinding.objects.values_list("pk", flat=True))
    CachedFinding.objects.create(workspace=workspace, key="live", answer="clean", flagged=False, seconds=1)
    edit = workspace.edits.get(number=2)

    def standing():
        rows = [(row.suspect, len(row.old), len(row.new)) for row in reports.goldens_of(edit.verdicts.latest())]
        return rows, costs.panel(edit), Replay.objects.count(), workspace.model_calls.count()

    before, entries = standing(), workspace.audit_entries.count()
    later(40)
    [recent] = add_traces(shop, refund(20))
    retention.keep(shop, 30)
    assert retention.expired(workspace) == 5
    monkeypatch.setattr(batching, "BATCH", 3)
    monkeypatch.setattr(batching, "_PAUSE_SECONDS", 0)

    assert prune(shop) == 5

    assert set(workspace.traces.values_list("pk", flat=True)) == rested_on | {labelled.pk, recent.pk}
    assert bank.workspace.traces.count() == 1
    assert standing() == before
    assert workspace.audit_entries.count() == entries + 2
    assert paid_for == set(CachedFinding.objects.values_list("pk", flat=True)) != set()
    assert (Sighting.objects.count(), Job.objects.filter(kind="replay").count()) == (0, 0)
    assert set(Event.objects.values_list("kind", flat=True)) <= {"end", "decided", "culprit"}
    assert judged(shop, adding("Be kind.")).decision == "PASS"


def test_a_trace_that_is_blessed_or_given_to_a_job_meanwhile_stays(shop, later, monkeypatch):
    blessed, graded, _ = add_traces(shop, refund(1), refund(2), refund(3))
    later(2)
    retention.keep(shop, 1)
    Job.objects.create(
        workspace=shop.workspace, kind="metric_grading", state="running", payload={"traces": [graded.pk]}
    )
    delete = old_traces.delete
    monkeypatch.setattr(old_traces, "delete", lambda batch: bless(shop, refund(1)) and delete(batch))
    assert prune(shop) == 1
    assert set(Trace.objects.all()) == {blessed, graded}


def test_files_go_with_their_traces_unless_a_golden_is_stored_as_a_difference_from_them(shop, later):
    workspace = shop.workspace
    base, kept, private = add_traces(shop, refund(1), refund(2), refund(3))
    with_files(shop, base, {"ledger": LEDGER}, {"ledger": LEDGER})
    start = with_files(shop, kept, {"ledger": LEDGER + "more\n"}, {"ledger": LEDGER + "more\nstill\n"}).start
    bless(shop, refund(2))
    needed = packs_of(workspace)
    with_files(shop, private, {"diary": "Dear diary"}, {"diary": "Dear diary, again"})
    digest = snapshots.tree_of(start).files["ledger"].value
    assert workspace.blobs.get(digest=digest).base
    later(10)
    retention.keep(shop, 5)

    assert prune(shop) == 2
    assert packs_of(workspace) > needed, "A backup that is under way may still want them."
    later(10 + packs.GRACE.days + 1)
    prune(shop)

    assert packs_of(workspace) < needed
    assert list(workspace.folders.all()) == [start]
    assert not workspace.discarded_packs.exists()
    assert blobs.get(workspace, digest).decode() == LEDGER + "more\n"
    assert blobs.get(workspace, kept.footprint.work.files[0].new.value).decode() == LEDGER + "more\nstill\n"


def test_a_discarded_pack_comes_back_if_work_under_way_came_to_rest_on_it(shop, later):
    folder = folder_of(shop, notes="Keep me")
    later(10)
    retention.keep(shop, 5)
    prune(shop)
    assert not shop.workspace.blobs.exists()

    Folder.objects.bulk_create([folder])  # As by a worker that had just seen its contents stored.
    shop.workspace.local_tasks.create(key="task", start=folder)
    later(10 + packs.GRACE.days + 1)
    prune(shop)

    assert blobs.get(shop.workspace, snapshots.tree_of(folder).files["notes"].value) == b"Keep me"
    assert all(
        default_storage.exists(blobs.pack_name(shop.workspace, blob.pack)) for blob in shop.workspace.blobs.all()
    )


def test_admins_set_it_and_it_runs_daily_after_time_to_reconsider(shop, root, join, api_of, client, later):
    add_traces(shop, refund(1))
    api, reviewer = api_of(root), api_of(join(shop, "reviewer").actor.user)
    assert reviewer.get(URL).json() == {"days": None, "expired": 0}
    assert [reviewer.put(URL, {"days": 1}).status_code, reviewer.post(f"{URL}runs/").status_code] == [403, 403]
    assert api.post(f"{URL}runs/").status_code == 409
    assert [api.put(URL, {"days": days}).status_code for days in (0, retention.MOST_DAYS + 1, "x")] == [400] * 3
    assert api.put(URL, {"days": retention.MOST_DAYS}).json()["expired"] == 0
    later(3)
    client.force_login(root)
    assert b"1 trace has expired" in client.post("/w/shop/settings/data/", {"days": 2}, follow=True).content

    retention.start_due()
    assert not Job.objects.exists()
    later(3.1)
    retention.start_due()
    retention.start_due()
    assert Job.objects.count() == 1
    assert api.put(URL, {"days": None}).json() == {"days": None, "expired": 0}
    drain()
    assert (Job.objects.get().state, Trace.objects.count(), Retention.objects.get().days) == ("cancelled", 1, None)

    client.post("/w/shop/settings/data/", {"days": 2})
    page = client.post("/w/shop/settings/data/", {"days": 2, "now": ""}).url
    drain()
    assert b"It deleted 1 trace." in client.get(page).content
