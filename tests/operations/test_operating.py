import os
import subprocess
import sys
from datetime import timedelta

from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from pawl.cli import vigil
from runtime import jobs
from runtime.models import Job, Worker
from skills import edits
from tests.scenes import adding, bless, drain, judged, refund, run_next, shop_model

API = "/api/v1/"


def staff(name, *queues, seconds_ago=0):
    seen_at = timezone.now() - timedelta(seconds=seconds_ago)
    Worker.objects.create(name=name, slots=dict.fromkeys(queues, 4), busy={queues[0]: 1}, seen_at=seen_at)


def test_pages_and_a_waiting_command_say_which_queue_has_no_worker(
    shop, root, model_for, client, api_of, capsys, monkeypatch
):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    job, api = edits.submit_changes(shop, adding("Be brief.")).verdicts.get().job, api_of(root)
    monkeypatch.setattr(vigil, "SECONDS", 0)
    waiting = vigil.Vigil(lambda path: api.get(f"{API}workspaces/shop/{path}").json(), job.pk)
    assert b"No worker" not in client.get("/sign-in/").content
    client.force_login(root)
    assert b"No worker is alive, so jobs will wait" in client.get("/").content

    staff("here", jobs.CONTROL, jobs.EVOLUTION)
    staff("gone", jobs.ROLLOUTS, seconds_ago=600)
    assert b"<code>pawl worker --queue rollouts</code>" in client.get("/w/shop/traces/").content
    waiting.look()
    assert capsys.readouterr().err == "", "So far it needs only the control queue."
    run_next()
    waiting.look()
    waiting.look()
    assert capsys.readouterr().err.count("No worker is alive for the rollouts queue") == 1

    staff("back", jobs.ROLLOUTS)
    assert b"No worker" not in client.get("/w/shop/").content
    queues = {row["name"]: (row["workers"], row["slots"], row["queued"]) for row in api.get(f"{API}queues/").json()}
    assert queues == {"control": (1, 4, 0), "evolution": (1, 4, 0), "rollouts": (1, 4, job.children.count())}
    assert [row["name"] for row in api.get(f"{API}workers/").json()] == ["back", "here"]
    assert [row["id"] for row in api.get(f"{API}jobs/?state=running").json()["results"]] == [job.pk]


def test_a_job_is_cancelled_and_retried_from_the_list(shop, make_workspace, root, join, model_for, client, api_of):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    edit = edits.submit_changes(shop, adding("Be brief."))
    job, api = edit.verdicts.get().job, api_of(root)
    jobs.enqueue(make_workspace(name="bank"), "checkup", {})
    staff("a-host-1", *jobs.QUEUES)
    admin = join(shop, "admin").actor.user
    assert [api_of(admin).get(API + path).status_code for path in ("jobs/", "workers/")] == [403, 403]
    assert sum(row["queued"] for row in api_of(admin).get(f"{API}queues/").json()) == 1
    client.force_login(admin)
    assert client.get("/jobs/").status_code == 403
    assert b"a-host-1" not in client.get("/w/shop/jobs/").content

    client.force_login(root)
    page = client.get("/jobs/?state=queued").content.decode()
    assert all(words in page for words in ("a-host-1", "control: 1 of 4", "/w/bank/jobs/", f"Cancel job {job.pk}"))
    assert client.post(f"/w/shop/jobs/{job.pk}/cancel/", {"list": "all"}).url == "/jobs/"
    assert f"Retry job {job.pk}" in client.get("/w/shop/jobs/?state=cancelled").content.decode()
    assert b"No job is failed" in client.get("/w/shop/jobs/?state=failed").content
    [row] = api.get(f"{API}workspaces/shop/jobs/?state=cancelled").json()["results"]
    assert (row["id"], row["workspace"], row["can_retry"]) == (job.pk, "shop", True)

    assert client.post(f"/w/shop/jobs/{job.pk}/retry/").url == f"/w/shop/jobs/{Job.objects.latest('pk').pk}/"
    assert "already retried" in api.post(f"{API}workspaces/shop/jobs/{job.pk}/retry/").json()["error"]["message"]
    Job.objects.filter(kind="checkup").delete()
    drain()
    edit.refresh_from_db()
    assert edit.state == "merged"


def test_metrics_need_a_token_and_count_what_happened(shop, root, join, model_for, client, api_of, settings):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    judged(shop, adding("Be brief."))
    edits.submit_changes(shop, adding("Be kind."))
    staff("here", jobs.ROLLOUTS)

    def scrape(token):
        return client.get("/metrics", headers={"Authorization": f"Bearer {token}"})

    assert [client.get("/metrics").status_code, scrape("").status_code] == [401, 401]
    settings.PAWL_METRICS_TOKEN = "made-up"
    assert scrape("made-upp").status_code == 401
    assert api_of(join(shop, "admin").actor.user).get("/metrics").status_code == 403
    assert api_of(root).get("/metrics").status_code == 200

    families = text_string_to_metric_families(scrape("made-up").content.decode())
    samples = [sample for family in families for sample in family.samples]

    def total(name, **labels):
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    assert [total("pawl_workers", queue=queue) for queue in ("control", "rollouts")] == [0, 1]
    assert total("pawl_jobs_queued", queue="control") == Job.objects.filter(state="queued", queue="control").count() > 0
    assert total("pawl_oldest_queued_seconds", queue="control") > 0
    assert total("pawl_verdicts_total", workspace="shop", decision="PASS") == total("pawl_goldens") == 1
    assert total("pawl_edits", state="judging") == 1
    assert (
        total("pawl_model_tokens_total", role="solver") == sum(c.tokens for c in shop.workspace.model_calls.all()) > 0
    )


def test_the_deployment_check_is_clean_behind_https(tmp_path):
    env = {"PAWL_HOME": str(tmp_path), "PAWL_PUBLIC_URL": "https://pawl.test", "PATH": os.environ["PATH"]}
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "no issues" in done.stdout, done.stderr
