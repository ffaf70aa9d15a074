import pytest

from judging import reports, selection, triggers
from runtime.chat import Message
from skills.contents import Contents
from tests.scenes import SHOP, SKILL, add_traces, adding, bless, files_of, judged, refund, shop_model

TOPICS = {"returns": "Take a parcel back.", "hours": "Tell opening hours.", "gifts": "Wrap a present."}


def skill(name, description, body="Be kind."):
    return {f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"}


LIBRARY = SHOP | {path: text for topic in TOPICS.items() for path, text in skill(*topic).items()}
ASKED = [
    "Refund order 1",
    "Can I send this parcel back?",
    *(f"What are the opening hours on day {n}?" for n in range(6)),
]
CASES = {number: selection.Case([Message("user", text)]) for number, text in enumerate(ASKED)}


def chosen(changes, cases=CASES):
    choices = selection.choose(Contents(files_of(LIBRARY)), Contents(files_of(LIBRARY | changes)), cases, seed="s")
    return {golden: choice.why for golden, choice in choices.items()}


def test_an_edit_to_one_skill_replays_its_goldens_and_three_canaries():
    why = chosen(adding("Be brief."))
    assert why.pop(0) == "It used the skill refunds."
    assert [reason.partition(":")[0] for reason in why.values()] == ["A canary"] * 3


def test_a_file_beside_a_skill_belongs_to_it():
    assert chosen({"skills/returns/labels/a4.txt": "x"})[1] == "It used the skill returns."


def test_a_new_description_brings_in_the_goldens_it_could_fire_on():
    assert "new trigger text of gifts" in chosen(skill("gifts", "Wrap a parcel."))[1]


def test_a_skill_that_the_agent_fetched_by_itself_counts_as_used():
    cases = {0: selection.Case([Message("user", "Hello")], frozenset({"gifts"}))}
    assert chosen(skill("gifts", TOPICS["gifts"], "Use ribbon."), cases) == {0: "It used the skill gifts."}


@pytest.mark.parametrize("path", ["prompts/system.md", "memory/notes.md", "tools/registry.yaml"])
def test_a_change_outside_the_skills_replays_everything(path):
    assert chosen({path: "tools: []"}) == dict.fromkeys(CASES, f"{path} changed, which can bear on any task.")


@pytest.fixture
def library(make_workspace, model_for):
    access = make_workspace(LIBRARY)
    model_for(access, shop_model)
    bless(access, refund(1), refund(2))
    return access


def test_an_edit_that_no_golden_covers_is_held_with_traces_to_bless(library):
    fitting, _ = add_traces(library, [Message("user", "Wrap present 7"), Message("assistant", "Done.")], refund(9))
    verdict = judged(library, skill("gifts", TOPICS["gifts"], "Be kind. Use ribbon."))
    assert (verdict.decision, verdict.cause) == ("WARN", "uncovered")
    assert reports.suggestions(verdict) == [fitting]
    assert all(row.why.startswith("A canary") for row in reports.goldens_of(verdict))


def test_a_description_that_stops_a_trigger_prompt_from_firing_is_held(library):
    triggers.add(library, "refunds", "Where is my order?")
    verdict = judged(library, {SKILL: SHOP[SKILL].replace("Refund an order.", "Refund a purchase.")})
    assert (verdict.decision, verdict.cause) == ("WARN", "trigger")
    assert "Where is my order?" in verdict.reason


def test_sharing_a_word_with_a_golden_does_not_cover_a_skill_that_it_never_uses(make_workspace, model_for):
    wipe = ("wipe", "Wipe the warehouse database tables in alphabetical order, nightly.")
    shop = make_workspace(
        SHOP | skill("credit", "Refund order credit.") | skill("swap", "Refund order.") | skill(*wipe)
    )
    model_for(shop, shop_model)
    bless(shop, refund(1))
    verdict = judged(shop, skill(*wipe, "Be kind. DELETE"))
    assert (verdict.cause, "could fire" in reports.goldens_of(verdict)[0].why) == ("uncovered", True)
