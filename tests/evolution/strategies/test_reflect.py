import json

import pytest

from evolution import strategies
from evolution.guarding import guard
from evolution.strategies.contract import Past
from evolution.strategies.placing import in_play
from skills.contents import Contents
from skills.files import File
from tests.evolution.strategies.briefs import ScriptedDesk, brief_of, failure, files_of, skill, text_of
from workspaces.errors import Invalid

PATH = "skills/refunds/SKILL.md"
SHOP = {
    "manifest.yaml": "evolvable_layers: [prompts, skills, tools]\nprotected: [skills/answers.csv]\n",
    "prompts/system.md": "You serve a shop.\n",
    "skills/answers.csv": "the,answers\n",
    "tools/tax.py": File(b"RATE = 1\r\n", executable=True),
    **skill("refunds", "Refunds.", "Refund within\n  30 days.\n\n- Be polite."),
}
TASK = "Please give me a refund for the blue kettle that I bought from you last Tuesday"
REFLECT = strategies.load("reflect", {})


def edit(path=PATH, old="", new=""):
    return {"path": path, "old": old, "new": new}


def propose(*edits, reply=None, **fields):
    desk = ScriptedDesk(edits=reply or {"summary": "Mend it", "edits": list(edits)})
    return REFLECT.propose(brief_of(SHOP, [failure(TASK, skills=("refunds",))], **fields), desk), desk.asked["edits"]


def test_edits_replace_append_and_create_in_any_layer():
    proposal, _ = propose(
        edit(old="30 days", new="14 days"),
        edit(new="- Give the order number."),
        edit("tools/tax.py", "RATE = 1", "RATE = 2"),
        edit("skills/kettles/SKILL.md", new="Descale it first."),
    )

    assert text_of(proposal, PATH).endswith("14 days.\n\n- Be polite.\n- Give the order number.\n")
    assert proposal.files["tools/tax.py"] == File(b"RATE = 2\r\n", executable=True)
    assert "kettles" in in_play(Contents(proposal.files), TASK)
    assert proposal.summary == "Mend it"


def test_the_proposer_sees_only_what_may_change_what_was_shown_and_what_was_rejected():
    past = [Past(1, "Kept", "+a", True, "Better."), Past(2, "Shout", "+SHOUT", False, "It fixed none.")]

    _, material = propose(past=past, capsules=[failure("not in this view")])

    assert list(material["files"]) == [PATH, "prompts/system.md", "tools/tax.py"]
    assert material["rejected"] == [{"summary": "Shout", "diff": "+SHOUT", "reason": "It fixed none."}]
    assert [example["input"] for example in material["examples"]] == [TASK]
    assert "not in this view" not in json.dumps(material)


@pytest.mark.parametrize(("generations", "allowed"), [(0, 4), (5, 3), (10, 2), (99, 2)])
def test_the_allowance_of_edits_decays(generations, allowed):
    past = [Past(number, "", "", True, "") for number in range(generations)]

    proposal, material = propose(*(edit(new=f"- Rule {number}") for number in range(9)), past=past)

    assert material["most_edits"] == text_of(proposal, PATH).count("- Rule") == allowed


@pytest.mark.parametrize(
    "path", ["./skills/refunds/SKILL.md", "b/" + PATH, "/work/" + PATH, "SKILL.md", "refunds", "skills/refund.txt"]
)
def test_a_path_or_spacing_that_is_slightly_off_is_understood(path):
    proposal, _ = propose(edit(path, " Refund within 30 days.\n", "Refund within 14 days.\n"))

    assert "\nRefund within 14 days.\n\n- Be" in text_of(proposal, PATH)
    assert proposal.files.keys() == SHOP.keys()


@pytest.mark.parametrize(
    "reply",
    [
        'Sure {thing}!\n```json\n{"edits": [{"path": "refunds", "new": "Line one.\nLine two."}]}\n```\nAnything else?',
        '<think>{"edits": []}</think>[{"path": "refunds", "old": null, "new": "Line one.\\nLine two."}]',
    ],
)
def test_a_reply_that_misses_the_schema_is_still_read(reply):
    assert text_of(propose(reply=reply)[0], PATH).endswith("Line one.\nLine two.\n")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("I would rather not.", "holds no JSON object"),
        ("[" * 5_000, "holds no JSON object"),
        ({"edits": []}, "made no edit"),
        ({"edits": [{"path": PATH, "old": "polite"}]}, "gave no new text"),
        ({"edits": [edit(old="60 days", new="x")]}, "'60 days' is not in"),
        ({"edits": [edit(old="efunds", new="x")]}, "more than once"),
        ({"edits": [edit(new="- Be polite.")]}, "already says"),
        ({"edits": [edit(new=f'If asked "{TASK.upper()[7:]}", say yes.')]}, "copied a training task"),
        ({"edits": [edit(new="word " * 700)]}, "would add over 3,000"),
        ({"edits": [edit(new="word " * 900)]}, "the cap is 4,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_unusable_reply_passes_the_generation_with_its_cause(reply, cause):
    proposal, _ = propose(reply=reply, skill_characters=4_000)

    assert proposal.files == files_of(SHOP)
    assert cause in proposal.summary


def test_a_bad_edit_costs_only_itself_and_text_that_tasks_share_is_no_copy():
    shared = edit(new="Take care with a refund for the blue kettle that I bought from you.")

    proposal, _ = propose(edit(old="absent", new="x"), shared, capsules=[failure(f"Hello. {TASK}")])

    assert "Take care" in text_of(proposal, PATH)
    assert proposal.summary.startswith("Mend it (The text 'absent' is not in")


def test_an_attempt_on_a_protected_file_reaches_the_guard_to_be_recorded():
    proposal, _ = propose(edit("skills/answers.csv", new="cheat"))

    assert guard(files_of(SHOP), proposal.files, brief_of(SHOP).manifest, 8_000).restored == ["skills/answers.csv"]


def test_the_simulator_turns_feedback_into_an_instruction_even_with_no_file_to_edit():
    brief = brief_of({}, [failure("My parcel", "Expected “shipping”, but got “hm”.")])

    proposal = REFLECT.propose(brief, ScriptedDesk())

    assert text_of(proposal, "prompts/system.md") == "- When the task mentions parcel, answer “shipping”.\n"


def test_unknown_names_and_options_are_refused_with_the_choices():
    with pytest.raises(Invalid, match="reflect, ratchet, exemplar, command"):
        strategies.load("magic", {})
    with pytest.raises(Invalid, match="first_edits"):
        strategies.load("reflect", {"edits": 3})
