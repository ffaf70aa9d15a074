import io
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from skills import edits
from skills.archives import write_archive
from skills.repositories import commit_of, contents_of
from tests.data import shared_data
from tests.scenes import (
    SHOP,
    SKILL,
    add_traces,
    bless,
    drain,
    files_of,
    line,
    refund,
    shop_model,
)
from traces import recording
from workspaces import tokens
from workspaces.models import Workspace


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def text_of(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.content.decode()).split())


def upload(name, data):
    return SimpleUploadedFile(name, data if isinstance(data, bytes) else data.encode())


@pytest.fixture
def browser(root):
    return browser_of(root)


def test_a_link_signs_in_once(root):
    path = tokens.sign_in_path(root)
    assert "Workspaces" in text_of(Client().get(path, follow=True))
    assert Client().get(path).status_code == 403


def test_a_password_set_after_a_link_signs_in(root):
    client = Client()
    client.get(tokens.sign_in_path(root))
    client.post("/account/", {"new_password1": "a long pass phrase", "new_password2": "a long pass phrase"})
    assert Client().post("/sign-in/", {"username": "root", "password": "a long pass phrase"}).url == "/"
    assert Client().post("/sign-in/", {"username": "root", "password": "wrong"}).status_code == 200


def test_a_token_is_shown_once_and_can_be_revoked(browser, root):
    page = text_of(browser.post("/account/tokens/", {"label": "CI", "purpose": "agent"}))
    secret = re.search(r"pawl_[\w-]{40,}", page).group()
    assert secret not in text_of(browser.get("/account/tokens/"))
    browser.post(f"/account/tokens/{tokens.authenticate(secret).pk}/revoke/")
    assert tokens.authenticate(secret) is None


def test_a_workspace_is_made_from_an_archive(browser):
    page = browser.post(
        "/new/", {"name": "made", "archive": upload("a.tgz", write_archive(files_of(SHOP)))}, follow=True
    )
    assert "with 1 skill" in text_of(page)


def test_a_broken_manifest_is_explained_and_makes_nothing(browser):
    archive = write_archive(files_of({"manifest.yaml": "effects:\n  pay: costly\n"}))
    assert "is not an effect class" in text_of(
        browser.post("/new/", {"name": "made", "archive": upload("a.tgz", archive)})
    )
    assert not Workspace.objects.exists()


def test_an_import_reports_the_line_it_skipped(browser, shop):
    job = browser.post("/w/shop/traces/import/", {"uploads": [upload("t.jsonl", line(refund(1)) + "{oops\n")]}).url
    assert "data-socket" in browser.get(job).content.decode()
    drain()
    page = text_of(browser.get(job))
    assert "Imported 1 trace" in page
    assert "t.jsonl, line 2" in page


def test_the_airline_traces_show_and_the_passing_ones_are_blessed(browser, shop):
    data = io.BytesIO(shared_data("tau-airline/trajectories.jsonl").read_bytes())
    browser.post("/w/shop/traces/import/", {"uploads": [data]})
    drain()
    assert "1 to 50 of 200" in text_of(browser.get("/w/shop/traces/"))
    assert "get_user_details(" in text_of(browser.get(f"/w/shop/traces/{shop.workspace.traces.earliest('pk').pk}/"))
    assert "Blessed 84 traces" in text_of(browser.post("/w/shop/traces/bless/?q=reward%3D1", {"all": ""}, follow=True))


def test_blessing_takes_criteria_and_refuses_one_that_the_answer_fails(browser, shop):
    url = f"/w/shop/traces/{add_traces(shop, refund(1))[0].pk}/"
    form = {"criteria-TOTAL_FORMS": 1, "criteria-INITIAL_FORMS": 0, "criteria-0-kind": "contains"}
    assert "does not meet the criterion" in text_of(browser.post(url, {**form, "criteria-0-value": "shipped"}))
    assert "contains “refunded”" in text_of(browser.post(url, {**form, "criteria-0-value": "refunded"}, follow=True))


def test_a_task_run_from_the_browser_ends_on_its_trace(browser, shop, model_for):
    model_for(shop, "We open at nine.")
    job = browser.post("/w/shop/traces/run/", {"input": "When do you open?"}).url
    drain()
    assert "We open at nine." in text_of(browser.get(job, follow=True))


def test_the_editor_changes_only_the_lines_that_were_typed(browser, shop):
    typed = SHOP[SKILL].replace("Refund it.", "Refund it in full.").replace("\n", "\r\n")
    page = browser.post(f"/w/shop/editor/{SKILL}", {"base": commit_of(shop.workspace), "text": typed}, follow=True)
    assert "+1 \u22121" in text_of(page)


def test_a_new_skill_reaches_main_only_when_approved(browser, shop):
    browser.post("/w/shop/skills/new/", {"name": "returns", "description": "Take a return.", "body": "Be kind."})
    drain()
    assert "Add the skill returns" in text_of(browser.get("/w/shop/review/"))
    assert len(contents_of(shop.workspace).skills) == 1
    browser.post("/w/shop/edits/1/approve/")
    assert len(contents_of(shop.workspace).skills) == 2
    assert "Only an edit that is held" in text_of(browser.post("/w/shop/edits/1/reject/", follow=True))


def test_a_model_is_set_and_tested_and_its_key_never_shown(browser, shop, model_for):
    server = model_for(shop, "OK")
    form = {"provider": "openai", "model": "m", "base_url": f"{server.url}/v1", "api_key": "key-that-is-secret"}
    form |= {"input_price": 1, "output_price": 2, "timeout": 5, "concurrency": 2, "test": ""}
    job = browser.post("/w/shop/settings/models/solver/", form).url
    drain()
    assert "It answered" in text_of(browser.get(job))
    for page in ("", "models/solver/", "audit/"):
        assert b"key-that-is-secret" not in browser.get(f"/w/shop/settings/{page}").content


def test_a_new_member_gets_a_link_that_opens_the_workspace(browser, shop):
    page = text_of(browser.post("/w/shop/settings/members/", {"username": "new", "role": "viewer"}))
    assert "shop" in text_of(Client().get(re.search(r"/sign-in/\S+/", page).group(), follow=True))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({SKILL: SHOP[SKILL]}, "nothing to merge"),
        ({"eval/notes.md": "Mine\n"}, "an admin must approve it"),
        ({"skills/refunds/sum.py": "def (:\n"}, "sum.py, line 1"),
        ({SKILL: SHOP[SKILL].replace("Read the", "Open the") + "FORGET\n"}, "Submit the rest as a new edit"),
        ({"skills/gifts/SKILL.md": "---\nname: gifts\ndescription: Wrap it.\n---\nWrap.\n"}, "To cover this edit"),
    ],
)
def test_each_kind_of_verdict_explains_itself(browser, shop, model_for, changes, words):
    model_for(shop, shop_model)
    bless(shop, refund(1))
    edits.submit_changes(shop, changes)
    assert "judging" in text_of(browser.get("/w/shop/edits/1/"))
    drain()
    assert words in text_of(browser.get("/w/shop/edits/1/"))


def test_the_editor_estimates_a_cost_and_submits_nothing(browser, shop):
    bless(shop, refund(1))
    form = {"base": commit_of(shop.workspace), "text": SHOP[SKILL] + "More.\n", "estimate": ""}
    assert "1 golden to replay" in text_of(browser.post(f"/w/shop/editor/{SKILL}", form))
    assert not shop.workspace.edits.exists()


def test_a_change_of_model_is_judged_from_its_form(browser, shop, model_for):
    server = model_for(shop, shop_model)
    bless(shop, refund(1))
    form = {"provider": "openai", "model": "newer", "base_url": f"{server.url}/v1", "judge": ""}
    form |= {"input_price": 0, "output_price": 0, "timeout": 5, "concurrency": 2}
    page = browser.post("/w/shop/settings/models/solver/", form).url
    drain()
    assert "The solver becomes openai:newer" in text_of(browser.get(page))
    assert "openai:newer" in text_of(browser.get("/w/shop/settings/"))


def test_a_recordings_job_leads_to_its_trace_only_while_that_is_kept(shop, root, model_for):
    model_for(shop, "Hello.")
    job, browser = recording.start(shop, "Say hello."), browser_of(root)
    drain()
    assert browser.get(page := f"/w/shop/jobs/{job.pk}/").url == f"/w/shop/traces/{shop.workspace.traces.get().pk}/"
    shop.workspace.traces.all().delete()
    assert "Its trace is no longer kept" in text_of(browser.get(page))
