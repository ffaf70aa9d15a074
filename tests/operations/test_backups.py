import io
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock

from judging import calibration
from operations import retention
from operations.archives import backups, imports, repositories, stored, tables
from operations.models import Retention
from pawl import joining, moving
from pawl.cli import progress
from skills import acting, edits
from skills.models import Action, Edit
from skills.repositories import commit_of, repository_of
from skills.repository import Repository
from tests.operations.scenes import altered, everything, exported, folder_of, live_in
from tests.scenes import add_traces, adding, drain, judged, line, refund
from tests.services import postgresql
from tests.threads import at_once
from traces import importing
from traces.models import Trace
from workspaces.access import Actor
from workspaces.errors import Conflict, Invalid, PawlError
from workspaces.limits import MIB
from workspaces.models import User, Workspace


def backed_up(**options):
    file = io.BytesIO()
    backups.write(file, **options)
    return file


def files():
    return {name: default_storage.open(name).read() for name in stored.lasting()}


@pytest.fixture(autouse=True)
def new_home(settings, tmp_path_factory):
    """Gives the install empty folders and, when called, empty tables too."""

    def folders():
        home = tmp_path_factory.mktemp("home")
        settings.PAWL_REPOSITORIES, settings.MEDIA_ROOT = home / "repositories", home / "storage"

    def new_home(keep_folders=False):
        with transaction.atomic(), connection.cursor() as cursor:
            for model in tables.models_of(apps):
                cursor.execute(f"DELETE FROM {model._meta.db_table}")
        if not keep_folders:
            folders()

    folders()
    return new_home


def test_an_install_comes_back_whole_and_moves_to_postgresql_and_back(shop, model_for, new_home, settings, tmp_path):
    live_in(shop, model_for)
    path = repository_of(shop.workspace).path
    before, file = (everything(), files(), repositories.refs_of(path)), backed_up()
    settings.MIGRATION_MODULES = {}  # The tests' tables are as all migrations leave them, but record none.
    migrations = list(MigrationLoader(None).graph.nodes)
    (tmp_path / "old.pawl").write_bytes(altered(file, {"migrations": migrations}).getvalue())

    with postgresql() as url:
        env = os.environ | {"PAWL_HOME": str(tmp_path / "team"), "PAWL_DATABASE_URL": url}

        def pawl(*arguments):
            command = [sys.executable, "-m", "pawl", *arguments, "--json"]
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        assert pawl("restore", tmp_path / "old.pawl")["traces"] == Trace.objects.count()
        assert (tmp_path / "team/secret_key").read_text().strip() == settings.SECRET_KEY
        with psycopg.connect(url) as team:
            for model in tables.models_of(apps):
                if isinstance(highest := model._base_manager.values_list("pk", flat=True).order_by("pk").last(), int):
                    taken = team.execute("SELECT nextval(pg_get_serial_sequence(%s, 'id'))", [model._meta.db_table])
                    assert taken.fetchone() == (highest + 1,), model
            assert team.execute("SELECT count(*) FROM traces_trace WHERE words @@ 'refund'").fetchone() == (3,)
        assert pawl("backup", tmp_path / "team.pawl")["workspaces"] == 1
    assert (tmp_path / "team.pawl").stat().st_mode & 0o077 == 0

    new_home()
    User.objects.create_superuser("admin")
    with (tmp_path / "team.pawl").open("rb") as source:
        backups.restore(source, None)
    after = everything()
    for rows in (before[0], after):
        for trace in rows["traces.Trace"]:
            trace["words"] = sorted(trace["words"].split())
    assert (after, files(), repositories.refs_of(repository_of(shop.workspace).path)) == before
    assert judged(shop, adding("Be kind.")).decision == "PASS"


def test_a_backup_waits_for_a_merge_in_flight_and_sees_nothing_later(shop, new_home, monkeypatch):
    first = edits.submit_changes(shop, adding("Be brief."))
    second = edits.submit_changes(shop, {"prompts/system.md": "You work at a small shop.\n"})
    drain()
    importing.start(shop, [SimpleUploadedFile("a.jsonl", line(refund(1)).encode())])
    midway, waiting = threading.Event(), threading.Event()
    move, lock, dump = Repository.move, Repository.lock, tables.dump

    def move_slowly(*arguments):
        moved = move(*arguments)
        midway.set()
        assert waiting.wait(60)
        return moved

    def lock_aloud(repository):
        if midway.is_set():
            waiting.set()
        return lock(repository)

    def carry_on(_):
        acting.approve(shop, second)
        drain()
        add_traces(shop, refund(2))

    def dump_while_work_goes_on(writer, rows):
        if not writer.header.tables:
            at_once(1, carry_on)
        dump(writer, rows)

    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(Repository, "move", move_slowly)
        patch.setattr(Repository, "lock", lock_aloud)
        patch.setattr(tables, "dump", dump_while_work_goes_on)
        merging = pool.submit(at_once, 1, lambda _: acting.approve(shop, first))
        assert midway.wait(60)
        file = backed_up()
        merging.result()
    assert ([edit.state for edit in Edit.objects.all()], Trace.objects.count()) == (["merged", "merged"], 2)

    new_home()
    backups.restore(file, None)

    assert [edit.state for edit in Edit.objects.order_by("number")] == ["merged", "held"]
    assert commit_of(shop.workspace) == Action.objects.get(kind="approve", done=True).new
    assert not Trace.objects.exists()
    drain()
    assert Trace.objects.count() == 1, "The import that had been acknowledged finds its upload."


def test_a_backup_names_the_files_that_it_lacks(shop):
    calibration.stage_of(shop.workspace)
    folder_of(shop, notes="Keep me")
    assert backups.write(io.BytesIO()).warnings == []
    default_storage.delete(pack := min(name for name in files() if name.endswith(".pack")))
    [warning] = backups.write(io.BytesIO()).warnings
    assert f"lacks 1 file that the database names, such as {pack}" in warning


def test_traces_that_expired_in_a_file_are_not_deleted_as_soon_as_it_is_opened(shop, root, new_home):
    add_traces(shop, refund(1))
    retention.keep(shop, 30)
    Trace.objects.update(created_at=(long_ago := timezone.now() - timedelta(days=40)))
    Retention.objects.update(due_at=long_ago)
    retention.start(shop)
    backup, export = backed_up(), exported(shop)
    new_home()

    assert "shop keeps traces for 30 days, so 1 will be deleted" in backups.restore(backup, None).warnings[-1]
    assert "`pawl retention copy --forever`" in imports.read(Actor(root), export, "copy").warnings[-1]
    retention.start_due()
    drain()
    assert (Trace.objects.count(), [*Retention.objects.values_list("days", flat=True)]) == (2, [30, 30])


def test_a_backup_and_a_restore_tell_how_far_they_are(shop, new_home, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_LOG_SECONDS", -1)
    add_traces(shop, refund(1))
    default_storage.save(f"snapshots/{shop.workspace.key}/large", io.BytesIO(os.urandom(2 * MIB)))
    file = io.BytesIO()
    with progress.Bar("Backing up") as bar:
        rows = sum(table.rows for table in backups.write(bar.writing(file)).header.tables.values())
    new_home()
    with progress.Bar("Restoring") as bar:
        backups.restore(file, None, bar.rows)
    told = ["Backing up: 1 MiB written", "Backing up: 2 MiB written", f"Restoring: {rows} of {rows} rows"]
    assert (capsys.readouterr().err.splitlines(), Trace.objects.count()) == (told, 1)


def test_a_restore_that_could_lose_something_is_refused(shop, new_home, settings):
    add_traces(shop, refund(1))
    edits.submit_changes(shop, adding("Be brief."))
    drain()
    file, keyless, key = backed_up(), backed_up(with_key=False), settings.SECRET_KEY
    assert key.encode() not in altered(keyless).getvalue()
    with pytest.raises(Conflict, match="already has workspaces"):
        moving.restore(file)
    with FileLock(settings.PAWL_HOME / "serve.lock"), pytest.raises(Conflict, match="Stop it"):
        moving.restore(file)

    storage, settings.MEDIA_ROOT = settings.MEDIA_ROOT, settings.MEDIA_ROOT / "elsewhere"
    with pytest.raises(Conflict, match="PAWL_STORAGE_URL"):
        backed_up()
    settings.MEDIA_ROOT = storage

    new_home(keep_folders=True)  # As when only PAWL_DATABASE_URL is new.
    backups.restore(file, None)
    acting.approve(shop, Edit.objects.get())
    new_home(keep_folders=True)
    with pytest.raises(Conflict, match="holds work that the backup lacks"):
        backups.restore(file, None)

    joining.publish()
    settings.SECRET_KEY, keys = "another install's", []
    with pytest.raises(PawlError, match="another secret key"):
        moving.back_up(io.BytesIO(), with_key=True)

    new_home()
    User.objects.create_superuser("admin")
    for refused, adopt, cause in [
        (file, None, "PAWL_SECRET_KEY is not the key"),
        (keyless, keys.append, "without its secret key"),
        (io.BytesIO(file.getvalue()[:-1000]), keys.append, "cut short"),
        (altered(file, {"format": 2}), keys.append, "newer release"),
        (altered(file, members={"tables/skills.Edit.jsonl": b""}), keys.append, "damaged"),
    ]:
        with pytest.raises((Conflict, Invalid), match=cause):
            backups.restore(refused, adopt)
    assert keys == [key, settings.SECRET_KEY], "The key that was taken is given back."
    assert (User.objects.get().username, Workspace.objects.count()) == ("admin", 0)
    assert (files(), list(settings.PAWL_REPOSITORIES.iterdir())) == ({}, [])
