import os

import pytest

from skills.files import File, write_folder
from skills.folders import read_folder
from skills.intake import Loaded
from tests.skills.samples import tree
from workspaces import limits
from workspaces.errors import Invalid, NotFound, TooLarge

FILES = tree({"shared/notes.md": "notes", "skills/a/run": File(b"x", True)})


@pytest.fixture
def folder(tmp_path):
    write_folder(FILES, tmp_path / "agent")
    return tmp_path / "agent"


def test_clutter_and_virtualenvs_are_left_out(folder):
    for path in (".git/config", "skills/__pycache__/a", ".DS_Store", "node_modules/a", "py/pyvenv.cfg"):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).touch()
    (folder / "py/python").symlink_to(folder.parent)
    assert read_folder(folder) == Loaded(FILES)


def test_links_inside_become_copies(folder):
    (folder / "skills/a/ref").symlink_to("../../shared")
    (folder / "run").symlink_to(folder / "skills/a/run")
    (folder / "dangling").symlink_to("missing")
    loaded = read_folder(folder)
    assert loaded.files == {**FILES, "skills/a/ref/notes.md": File(b"notes"), "run": File(b"x", True)}
    assert [warning.split()[0] for warning in loaded.warnings] == ["dangling", "run", "skills/a/ref"]


def test_the_folder_itself_may_be_reached_by_a_link(folder, tmp_path):
    (tmp_path / "alias").symlink_to(folder)
    assert read_folder(tmp_path / "alias").files == FILES


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"link": "../private"}, "outside"),
        ({"link": "link"}, "loop"),
        ({"a": "b", "b": "a"}, "loop"),
        ({"skills/up": ".."}, "loop"),
        ({"skills/x": "../shared", "shared/y": "../skills"}, "loop"),
    ],
)
def test_links_outside_and_loops_are_refused(folder, links, cause):
    (folder.parent / "private").touch()
    for path, target in links.items():
        (folder / path).symlink_to(target)
    with pytest.raises(Invalid, match=cause):
        read_folder(folder)


def test_a_pipe_is_refused_without_waiting_on_it(folder):
    os.mkfifo(folder / "pipe")
    with pytest.raises(Invalid, match="'pipe' is a device"):
        read_folder(folder)


def test_an_oversized_file_is_named(folder):
    os.truncate(folder / "shared/notes.md", limits.FILE_BYTES + 1)
    with pytest.raises(TooLarge, match=r"shared/notes\.md"):
        read_folder(folder)


def test_only_a_folder_can_be_read(folder):
    with pytest.raises(NotFound):
        read_folder(folder / "missing")
    with pytest.raises(Invalid, match="not a folder"):
        read_folder(folder / "shared/notes.md")
