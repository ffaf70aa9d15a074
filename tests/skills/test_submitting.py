import io
import tarfile
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from skills import edits, snapshots
from skills.files import File
from skills.repositories import commit_of, contents_of
from tests.scenes import SHOP, SKILL, adding, drain, files_of
from workspaces.errors import Invalid
from workspaces.models import Workspace

WORKSPACES = "/api/v1/workspaces/"


def archive(texts, link=None):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for path, text in texts.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
        if link:
            member = tarfile.TarInfo("link.md")
            member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member)
    return SimpleUploadedFile("shop.tar", data.getvalue())


@pytest.mark.parametrize(
    ("texts", "link", "cause"),
    [
        ({"manifest.yaml": "effects:\n  get_order: peek\n"}, None, "manifest.yaml, line 2"),
        ({"../outside.md": "Out"}, None, "outside.md"),
        ({}, "../outside.md", "link.md"),
    ],
    ids=["broken manifest", "escaping path", "escaping link"],
)
def test_a_bad_archive_is_refused_and_changes_nothing(shop, api_of, root, settings, texts, link, cause):
    on_disk = set(Path(settings.PAWL_REPOSITORIES).rglob("*"))
    for url in (WORKSPACES, f"{WORKSPACES}shop/edits/"):
        form = {"name": "new", "archive": archive({**SHOP, **texts}, link)}
        response = api_of(root).post(url, form, format="multipart")
        assert response.status_code == 400
        assert cause in response.json()["error"]["message"]
    assert (Workspace.objects.count(), shop.workspace.edits.count()) == (1, 0)
    assert set(Path(settings.PAWL_REPOSITORIES).rglob("*")) == on_disk


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({}, 400),
        ({"changes": {"../outside.md": "Out"}}, 400),
        ({"changes": {f"{SKILL}/below.md": "A file is no folder"}}, 400),
        ({"changes": dict.fromkeys(SHOP)}, 400),
        ({"changes": {"missing.md": None}}, 404),
        ({"changes": {"new.md": "New"}, "base": "--help"}, 404),
    ],
)
def test_bad_changes_make_no_edit(shop, api_of, root, body, status):
    assert api_of(root).post(f"{WORKSPACES}shop/edits/", body).status_code == status
    assert not shop.workspace.edits.exists()


def test_a_taken_name_leaves_no_repository_behind(shop, api_of, root, settings):
    on_disk = set(Path(settings.PAWL_REPOSITORIES).iterdir())
    response = api_of(root).post(WORKSPACES, {"name": "SHOP", "archive": archive(SHOP)}, format="multipart")
    assert response.status_code == 409
    assert set(Path(settings.PAWL_REPOSITORIES).iterdir()) == on_disk


def test_an_edit_waits_on_a_ref_of_its_own_with_no_decision(shop, api_of, root):
    row = api_of(root).post(f"{WORKSPACES}shop/edits/", {"changes": adding("Be brief.")}).json()
    assert (row["state"], row["decision"], row["paths"]) == ("judging", None, [SKILL])
    assert (commit_of(shop.workspace), commit_of(shop.workspace, "refs/edits/1")) == (row["base"], row["commit"])


def test_an_edit_builds_on_main_or_on_another_edit_and_on_nothing_else(shop):
    first = edits.submit_changes(shop, adding("One."))
    assert edits.submit_changes(shop, adding("Two."), base=first.commit).parent == first
    drain()
    with pytest.raises(Invalid, match="not in the history of main"):
        edits.submit_changes(shop, adding("Three."), base=first.actions.get().new)


def test_edited_text_keeps_the_line_endings_of_its_file(make_workspace):
    shop = make_workspace({"notes.md": "One\r\n"})
    edit = edits.submit_changes(shop, {"notes.md": "One\nTwo\n"})
    assert contents_of(shop.workspace, edit.commit).files["notes.md"].data == b"One\r\nTwo\r\n"


def test_a_snapshot_is_stored_once_and_holds_exactly_the_files(shop):
    files = {**files_of(SHOP), "run.sh": File(b"\0\xff", executable=True), "é/.DS_Store": File(b"")}
    snapshot = snapshots.store(shop.workspace, files)
    assert snapshots.load(snapshot).files == files
    assert snapshots.store(shop.workspace, dict(reversed(files.items()))) == snapshot
