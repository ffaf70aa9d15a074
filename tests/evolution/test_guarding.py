import pytest

from evolution.guarding import guard
from skills.manifest import load_manifest
from tests.evolution.strategies.briefs import files_of, skill

PARENT = {
    "manifest.yaml": "evolvable_layers: [prompts, skills, tools/, AGENTS.md]\nprotected: [skills/legal/**]\n",
    "prompts/system.md": "Be brief.\n",
    "prompts/long.md": "word " * 100,
    "tools/add.py": "x = 1\n",
    "agent.py": "print(1)\n",
    **skill("legal", "Contracts.", "Ask a lawyer."),
}


def guarded(changes, parent=PARENT):
    proposed = {path: text for path, text in (parent | changes).items() if text is not None}
    return guard(files_of(parent), files_of(proposed), load_manifest(files_of(parent)), 200)


def test_what_may_not_change_is_restored_and_named_and_the_rest_is_kept():
    allowed = {"prompts/system.md": "Be kind.\n", "AGENTS.md": "Hello.\n", "tools/add.py": "x = 2\n" * 100}
    forbidden = {
        "agent.py": "print(2)\n",
        "docs/skills/new.md": "A folder of that name, elsewhere.",
        "manifest.yaml": "protected: []\n",
        "memory/notes.md": "Not among these layers.",
        "skills/LEGAL/extra.md": "In other letters.",
        "skills/legal/SKILL.md": None,
    }

    result = guarded(allowed | forbidden)

    assert (result.files, result.restored, result.refusal) == (files_of(PARENT | allowed), list(forbidden), "")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tools/add.py": "def broken(:\n"}, "tools/add.py, line 1: this is not valid Python"),
        ({"skills/../agent.py": "x"}, "holds '..'"),
        ({"prompts/system.md/inner.md": "x"}, "both a file and a folder"),
        ({"prompts/system.md": "é" * 201}, "would grow to 201 characters, and the cap is 200"),
        ({"prompts/long.md": "word " * 101}, "would grow to 505"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_parent(changes, cause):
    result = guarded(changes)

    assert cause in result.refusal
    assert result.files == files_of(PARENT)


def test_a_file_that_is_over_the_cap_already_may_shrink_or_move():
    assert not guarded({"prompts/long.md": "word " * 99}).refusal
    assert not guarded({"prompts/long.md": None, "prompts/moved.md": PARENT["prompts/long.md"]}).refusal


def test_a_bare_folder_of_skills_evolves_wherever_they_are():
    bare = {"triage/SKILL.md": "Sort.\n", "SKILL.md": "Greet.\n", "run.py": "x = 1\n"}

    result = guarded({"triage/SKILL.md": "Sort well.\n", "SKILL.md": "Greet all.\n", "run.py": "x = 2\n"}, bare)

    assert result.restored == ["run.py"]
