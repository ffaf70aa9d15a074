import pytest
import skills_ref
from hypothesis import example, given
from hypothesis import strategies as st

from skills.files import write_folder
from skills.skill_md import Skill, load_skills, new_skill
from tests.skills.samples import quick, soup, tree
from workspaces.errors import Invalid

GOOD = "---\nname: triage\ndescription: Sort the café's issues\n---\n\n# Triage\n\n---\nSteps.\n"
PATH = "skills/triage/SKILL.md"


def load(content, path=PATH):
    (skill,) = load_skills(tree({path: content, "skills/triage/notes.md": ""}))
    return skill


def test_a_good_skill_has_no_warning_wherever_it_lies():
    expected = Skill(PATH, "skills/triage", "triage", "Sort the café's issues", "# Triage\n\n---\nSteps.")
    assert load(GOOD) == load(GOOD.replace("\n", "\r\n")) == expected
    assert load(GOOD, "SKILL.md").warnings == load(GOOD, "a/b/triage/SKILL.md").warnings == ()


@pytest.mark.parametrize(
    ("content", "path", "warning"),
    [
        (GOOD.encode("utf-8-sig"), PATH, "byte-order mark"),
        (GOOD.encode("utf-16"), PATH, "UTF-16"),
        (GOOD.encode("cp1252"), PATH, "Windows-1252"),
        (GOOD, "triage/Skill.MD", "only SKILL.md"),
        (GOOD, "other/SKILL.md", "differs from the folder"),
        (GOOD + "\0", PATH, "NUL"),
        ("\n" + GOOD, PATH, "first line"),
        (GOOD.replace("name: triage\n", ""), PATH, "no name"),
        (GOOD.replace("name:", "version: 1\nname:"), PATH, "no key 'version'"),
        (GOOD.replace("name:", "name: a\nname:"), PATH, "line 3: the key 'name' is already set"),
    ],
)
def test_a_flawed_skill_loads_whole_with_a_warning(content, path, warning):
    skill, good = load(content, path), load(GOOD)
    assert (skill.name, skill.description, skill.body) == (good.name, good.description, good.body)
    assert [warning in text for text in skill.warnings] == [True]


@pytest.mark.parametrize(
    ("content", "description"),
    [
        ("---\nname: triage\ndescription: Use when: a bug\n  comes in\n---\n", "Use when: a bug comes in"),
        ("---\nname: triage\ndescription: >-\n  Folded\n\n  text\nlicense: a: b\n---\n", "Folded text"),
        ("---\nname: triage\ndescription: [beta]\n---\n", "[beta]"),
        ("---\nname: triage\ndescription: Never closed\n\nBody", "Never closed"),
        ("# Title\n\nThe first line.\nThe second.", "The first line."),
        (b"\0\1\2", ""),
    ],
)
def test_broken_front_matter_gives_what_can_be_read(content, description):
    skill = load(content)
    assert (skill.name, skill.description) == ("triage", description)
    assert skill.warnings


def test_names_are_made_unique():
    paths = ["a-copy/SKILL.md", "ops/triage/SKILL.md", "web/triage/SKILL.md", "x/web/triage/SKILL.md"]
    skills = load_skills(tree(dict.fromkeys(paths, GOOD)))
    assert [skill.name for skill in skills] == ["a-copy-triage", "triage", "web-triage", "web-triage-2"]
    assert "ops/triage/SKILL.md has the same name" in skills[2].warnings[0]


@quick(120)
@given(soup("name: ", "\ndescription: ", "\n---\n", "a"))
def test_any_front_matter_loads(text):
    assert load(f"---\n{text}").name


@quick(40)
@given(
    name=st.sampled_from(["triage", "123", "no", "null", "1e3", "résumé-2"]),
    description=st.one_of(st.text(), soup("a", "yes")).filter(lambda text: text.strip() and "\0" not in text),
)
@example(name="a", description='a --- b ------- "c": {d} #e \\')
def test_a_new_skill_satisfies_the_reference_validator(tmp_path_factory, name, description):
    folder = tmp_path_factory.mktemp("skill")
    path, file = new_skill(name, description, "\r\n    code\r\ntext\r\n")
    write_folder({path: file}, folder)
    description = " ".join(description.split())
    assert skills_ref.validate(folder / "skills" / name) == []
    assert skills_ref.read_properties(folder / "skills" / name).description == description
    assert load_skills({path: file}) == [Skill(path, f"skills/{name}", name, description, "    code\ntext")]


@pytest.mark.parametrize("name", ["", "Triage", "a b", "a_b", "-a", "a--b", "../a", "a" * 65])
def test_a_new_skill_needs_a_standard_name(name):
    with pytest.raises(Invalid, match="not a skill name"):
        new_skill(name, "Sort issues", "")


@pytest.mark.parametrize("description", [" ", "a" * 1025])
def test_a_new_skill_needs_a_description_that_fits(description):
    with pytest.raises(Invalid, match="1 to 1,024"):
        new_skill("triage", description, "")
