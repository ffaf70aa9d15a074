"""Workers that share nothing with the server but its database, its broker and a bucket."""

import json
import random
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from judging import calibration
from operations import retention
from operations.archives import imports, stored
from operations.retention import packs
from pawl import joining
from pawl.settings import storage
from runtime.jobs import lifecycle, wrapping
from skills import snapshots
from skills.archives import write_archive
from tests.model_server import ModelServer
from tests.operations.scenes import exported, folder_of
from tests.scenes import SHOP, adding, drain, files_of, line, refund, shop_model
from tests.services import free_port, program
from tests.team import Team
from tests.threads import until
from traces.folders import blobs
from workspaces.access import Actor
from workspaces.errors import Conflict, Invalid, PawlError
from workspaces.models import Workspace

KEY, SECRET = "made-up", "for/this+test"
WRAPPER = """\
folder=$(dirname "$0")
echo "$@" >> "$folder/wrapped"
[ -e "$folder/broken" ] && exit 7
HOME=$folder/sandbox PAWL_HOME=$folder/sandbox exec "$@"
"""


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """The URL of a bucket in SeaweedFS, which checks signatures."""
    folder = tmp_path_factory.mktemp("s3")
    admin = {"name": "pawl", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [admin]}))
    parts = ("master", "volume", "filer", "s3")
    ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
    options = {
        **ports,
        **dict.fromkeys(["ip", "ip.bind", "s3.ip.bind"], "127.0.0.1"),
        "dir": ".",
        "s3.config": "users.json",
        "s3.port.iceberg": 0,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
    }
    command = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    endpoint, env = f"http://127.0.0.1:{ports['s3.port']}", {"HOME": str(folder), "TMPDIR": str(folder)}
    client = boto3.client("s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=KEY, aws_secret_access_key=SECRET)

    def has_a_bucket():
        assert server.poll() is None, (folder / "log").read_text()
        time.sleep(0.3)
        with suppress(BotoCoreError, ClientError):
            return client.create_bucket(Bucket="pawl")

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, env=env, stderr=log) as server:
        try:
            until(has_a_bucket)
            yield lambda prefix: f"s3://{KEY}:for%2Fthis%2Btest@pawl/{prefix}?endpoint={endpoint}&region=us-east-1"
        finally:
            server.kill()


@pytest.fixture
def use_storage(settings):
    def use_storage(url):
        settings.MEDIA_ROOT, settings.STORAGES = storage.read(url, settings.MEDIA_ROOT)

    return use_storage


@pytest.mark.timeout(400)
def test_a_wrapped_rollout_runs_from_a_bucket_and_a_broken_wrapper_is_no_evidence(bucket, tmp_path):
    (tmp_path / "wrap.sh").write_text(WRAPPER)
    with ModelServer(shop_model) as model:
        env = {"PAWL_STORAGE_URL": bucket("team"), "PAWL_WRAPPER": f"sh '{tmp_path}/wrap.sh'"}
        env |= {"PAWL_MODEL": "openai:shop", "OPENAI_BASE_URL": f"{model.url}/v1"}
        with Team(tmp_path, workers=0, env=env) as team:
            api = team.site.api

            def done(path, **body):
                job = f"workspaces/shop/jobs/{api.post(f'workspaces/shop/{path}', **body).json()['id']}/"
                until(lambda: time.sleep(0.5) or api.get(job).json()["finished_at"])
                return api.get(job).json()

            api.post("workspaces/", data={"name": "shop"}, files={"archive": write_archive(files_of(SHOP))})
            assert done("imports/", data={"bless": True}, files={"files": line(refund(1)).encode()})["error"] == ""
            job = done("recordings/", json={"input": "Please refund order 1."})
            assert (job["error"], job["result"].get("answer")) == ("", "Order 1 is refunded."), team.log("control")
            [wrapped] = (tmp_path / "wrapped").read_text().splitlines()
            assert wrapped.startswith(f"{sys.executable} -P -m pawl perform {job['id']} ")

            (tmp_path / "broken").touch()
            api.post("workspaces/shop/edits/", json={"changes": adding("Be brief.")})
            verdict = team.site.verdict("shop", 1)
            assert (verdict["decision"], verdict["state"]) == ("WARN", "held")
            assert "wrapper, sh, ended with status 7" in verdict["reason"]
            assert set(team.sql("SELECT outcome FROM judging_replay")) <= {("fault",), ("dropped",)}
    assert not [*tmp_path.rglob("*.tgz"), *(tmp_path / "sandbox").iterdir()]


def test_a_runner_that_starts_its_command_twice_has_the_job_done_once(db):
    job = lifecycle.claim(Workspace.objects.create(name="shop").jobs.create(kind="test_model").pk)
    assert wrapping.adopt(job.pk, job.lease) == job
    with pytest.raises(Conflict, match="another process has it"):
        wrapping.adopt(job.pk, job.lease)


@pytest.mark.parametrize(
    ("script", "says"), [("exit 0", "status 0 before the job was done"), ("sleep 600", "did not start its command")]
)
def test_a_wrapper_that_does_not_run_its_command_fails_the_job(db, monkeypatch, script, says):
    monkeypatch.setattr(wrapping, "START_SECONDS", 0 if "sleep" in script else 600)
    job = lifecycle.claim(Workspace.objects.create(name="shop").jobs.create(kind="test_model").pk)
    with pytest.raises(PawlError, match=says):
        wrapping.delegate(["sh", "-c", script], SimpleNamespace(job=job, lease=job.lease))


def test_snapshots_and_folders_come_back_from_a_bucket_and_its_failures_have_a_cause(db, bucket, use_storage):
    use_storage(bucket("files"))
    workspace, large = Workspace.objects.create(name="shop"), random.Random(0).randbytes(9 * 2**20)
    snapshot, unread = (snapshots.store(workspace, files_of(SHOP | {"note": text})) for text in "ab")
    blobs.put(workspace, {"1" * 64: blobs.Content("large", lambda: large)}, family=0)
    assert snapshots.load(snapshot).files == files_of(SHOP | {"note": "a"})
    assert blobs.get(workspace, "1" * 64) == large
    assert default_storage.listdir("") == (["snapshots"], [])

    use_storage(bucket("files").replace("test@", "mistake@"))
    with pytest.raises(PawlError, match=r"PAWL_STORAGE_URL failed.*403"):
        snapshots.load(unread)
    with pytest.raises(OSError, match="SignatureDoesNotMatch") as refusal:
        default_storage.save("any", ContentFile(b"thing"))
    assert "mistake" not in str(refusal.value)


@pytest.mark.parametrize("url", ["storage", "file://host/x", "gs://bucket", "s3://", "s3://k:hunter2@b?edpoint=x"])
def test_a_mistaken_storage_url_is_explained_and_not_repeated(url, tmp_path):
    with pytest.raises(Invalid, match="must be file:///FOLDER") as refusal:
        storage.read(url, tmp_path)
    assert "hunter2" not in str(refusal.value)


def test_a_workspace_in_a_bucket_is_exported_imported_and_pruned(shop, root, bucket, use_storage, monkeypatch):
    use_storage(bucket("data"))
    folder_of(shop, notes="Keep me")
    calibration.stage_of(shop.workspace)
    copy = Actor(root).open(imports.read(Actor(root), exported(shop), "copy").workspace.name)
    assert snapshots.load(copy.workspace.snapshots.get()).files == files_of(SHOP)
    assert b"Keep me" in {blobs.get(copy.workspace, blob.digest) for blob in copy.workspace.blobs.all()}

    later = timezone.now() + timedelta(days=2)
    monkeypatch.setattr(timezone, "now", lambda: later)
    monkeypatch.setattr(packs, "GRACE", timedelta(days=-1))
    retention.keep(copy, 1)
    retention.start(copy)
    drain()
    assert [len([*stored.lasting(str(each.workspace.key))]) for each in (shop, copy)] == [3, 1]


def test_a_worker_that_would_not_see_what_the_server_sees_refuses_to_start(
    db, settings, use_storage, tmp_path, monkeypatch
):
    monkeypatch.setattr(joining, "PATIENCE_SECONDS", 0)
    use_storage(str(tmp_path))
    with pytest.raises(PawlError, match="same PAWL_STORAGE_URL"):
        joining.join(needs_git=False)
    joining.publish()
    settings.PAWL_REPOSITORIES = tmp_path / "elsewhere"
    joining.join(needs_git=False)
    with pytest.raises(PawlError, match="not the server's PAWL_HOME"):
        joining.join(needs_git=True)
    settings.SECRET_KEY = "the worker made one up"
    with pytest.raises(PawlError, match="another secret key"):
        joining.join(needs_git=False)
    assert [joining.publish(), joining.publish()] == [True, False]
    joining.join(needs_git=True)
