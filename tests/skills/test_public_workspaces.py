"""Skills and workspaces that other projects published load as they are."""

import io
import json

from skills.archives import read_archive, write_archive
from skills.folders import read_folder
from skills.manifest import load_manifest
from skills.repository import MAIN, Author, Repository
from skills.routing import route
from skills.skill_md import load_skills
from skills.toolbox import load_tools
from tests.data import shared_data
from tests.skills.samples import tree


def test_each_skill_loads_alone():
    paths = list(shared_data("skills").rglob("SKILL.md"))
    assert len(paths) == 33
    for path in paths:
        (skill,) = load_skills(read_folder(path.parent).files)
        assert skill.name == path.parent.name
        assert skill.description
        assert skill.body
        assert all("has no key" in warning for warning in skill.warnings)


def test_the_whole_folder_loads_through_an_archive_and_git(tmp_path):
    files = read_folder(shared_data("skills")).files
    unpacked = read_archive(io.BytesIO(write_archive(files))).files
    stored = Repository.create(tmp_path / "repo.git", unpacked, Author("A", "a@example.com"), "Start").read(MAIN)
    skills = load_skills(stored)
    assert stored == files
    assert len({skill.name for skill in skills}) == 33
    assert all(route(skills, skill.description)[0] == skill for skill in skills)


def test_the_a_evolve_workspaces_load():
    folders = [path for path in shared_data("a-evolve").iterdir() if path.is_dir()]
    assert len(folders) == 4
    for folder in folders:
        files = read_folder(folder).files
        manifest, toolbox = load_manifest(files), load_tools(files)
        assert manifest.warnings == ()
        assert bool(manifest.name) == bool(manifest.agent.entrypoint) == ("manifest.yaml" in files)
        assert len(load_skills(files)) == len(list(folder.rglob("SKILL.md")))
        assert bool(toolbox.tools) == (folder / "tools").exists()
        assert all(tool.description for tool in toolbox.tools)
        assert all("differs from the one in use" in warning for warning in toolbox.warnings)


def test_published_function_schemas_load_unchanged():
    data = shared_data("tau-airline/tools.jsonl").read_bytes()
    functions = [json.loads(line)["schema"]["function"] for line in data.splitlines()]
    tools = load_tools(tree({"tools/tools.jsonl": data})).tools
    assert {tool.name: tool.parameters for tool in tools} == {f["name"]: f["parameters"] for f in functions}
