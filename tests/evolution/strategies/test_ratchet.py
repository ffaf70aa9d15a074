import json

import pytest

from evolution import lifecycle, strategies
from evolution.strategies.contract import Capsule
from evolution.strategies.placing import in_play
from judging import damage
from skills.contents import Contents
from tests.evolution.strategies.briefs import ScriptedDesk, brief_of, failure, files_of, skill, text_of
from workspaces.errors import Invalid

ORDERS = skill("orders", "Questions about an order.", "Look the order up, and tell the customer where it is now.")
LATE = [failure(text, "It gave no date.", skills=("orders",)) for text in ("My order is late", "Order delayed again")]
DATES = {"name": "Give Dates!", "description": "Delivery estimates.", "body": "Always give the date of delivery."}
TIDYING_TURN = {"turns": 3}


def propose(texts, shown=LATE, desk=None, options=None, **fields):
    proposal = strategies.load("ratchet", options or {}).propose(
        brief_of(texts, shown, **fields), desk or ScriptedDesk(skill=DATES)
    )
    assert json.loads(json.dumps(proposal.memory)) == proposal.memory
    assert damage.inspect(files_of(texts), proposal.files) == []
    return proposal


def events(proposal):
    return [(event.skill, event.event) for event in proposal.events]


def trials(name, score, tasks=20):
    """The skill scores this on tasks that score a half with none."""
    return [
        Capsule(f"{name} {task}", "", "", score if skills else 0.5, skills=skills)
        for task in range(tasks)
        for skills in [(), (name,)]
    ]


def test_a_pattern_becomes_a_skill_that_the_agents_own_router_loads_for_its_failures():
    desk = ScriptedDesk(skill=DATES)

    proposal = propose(ORDERS, desk=desk, capsules=[failure("not in this view")])

    assert events(proposal) == [("give-dates", "born")]
    assert all(set(in_play(Contents(proposal.files), each.input)) == {"orders", "give-dates"} for each in LATE)
    assert list(desk.asked) == ["critique", "skill"]
    assert "A good skill" in desk.asked["skill"]["guidance"]
    assert "not in this view" not in json.dumps(desk.asked)


def test_the_workspaces_own_meta_skill_guides_the_writing():
    desk = ScriptedDesk()

    propose(ORDERS | skill("meta-skill", "Writing.", "Write in verse."), desk=desk)

    assert desk.asked["skill"]["guidance"] == "Write in verse."
    with pytest.raises(Invalid, match="no skill 'style'"):
        strategies.load("ratchet", {"meta_skill": "style"}).check(brief_of(ORDERS).parent, by_instance_admin=False)


def test_where_skills_cannot_be_seen_the_model_picks_one_or_none_of_the_lexical_top_ten():
    library = {path: text for n in range(12) for path, text in skill(f"s{n}", "An order.", f"Rule {n}.").items()}
    desk = ScriptedDesk(route={"picks": [{"number": 2, "skill": ""}, {"number": 1, "skill": "s3"}]})

    propose(library, [failure("My order"), failure("An order")], desk)

    assert [len(task["skills"]) for task in desk.asked["route"]["tasks"]] == [10, 10]
    assert [example["skill"] for example in desk.asked["critique"]["examples"]] == ["s3", ""]


def test_failures_of_one_pattern_add_up_within_six_generations():
    options = {"least_failures": 3}
    first = propose(ORDERS, options=options)
    third = [failure("Where is that order", "It gave no date.")]

    assert first.summary == "No pattern has shown in 3 tasks yet."
    assert propose(ORDERS, third, options=options, memory=first.memory, generation=6).events
    assert not propose(ORDERS, third, options=options, memory=first.memory, generation=7).events


def test_a_skill_that_hurt_is_mended_and_not_contradicted():
    desk = ScriptedDesk(
        critique='Here: [{"verdict": "Hurt", "pattern": "no date"}, {"verdict": "hurt", "pattern": "No_date."}]',
        edits={"summary": "Ask for the date", "edits": [{"path": "orders", "old": "where it is now", "new": "when"}]},
    )

    proposal = propose(ORDERS, desk=desk)

    assert proposal.files.keys() == ORDERS.keys()
    assert text_of(proposal, *ORDERS).endswith("the customer when.\n")


def test_a_lesson_joins_the_skill_that_a_new_one_would_push_out():
    general = skill("general", "Anything at all.", "Be kind.")

    proposal = propose(general)

    assert proposal.files.keys() == general.keys()
    assert text_of(proposal, *general).endswith("Be kind.\n\nAlways give the date of delivery.\n")


def test_a_body_is_cut_to_size_and_loses_lines_that_copy_a_task():
    task = failure("Where is my order of nine red chairs")
    body = "\n".join([f"For “{task.input}”, say Leeds.", *(f"- Rule {number}" for number in range(500))])

    proposal = propose(ORDERS, [task], ScriptedDesk(skill=DATES | {"body": body}))

    born = Contents(proposal.files).skills[0]
    assert born.body.startswith("- Rule 0")
    assert 1_400 < len(born.body) <= 1_500


def test_a_harmful_skill_is_retired_once_and_not_early():
    early = propose(ORDERS, capsules=trials("orders", 0, tasks=9), memory=TIDYING_TURN)
    due = propose(ORDERS, capsules=trials("orders", 0), memory=TIDYING_TURN)
    again = propose(ORDERS, capsules=trials("orders", 0), memory=due.memory | TIDYING_TURN, generation=5)

    assert (due.tidying, due.summary) == (True, "Retired orders (20 uses, lift -0.50 on 20 tasks)")
    assert text_of(due, "skills/orders/SKILL.retired.md") == ORDERS["skills/orders/SKILL.md"]
    assert not early.tidying
    assert not again.tidying


def test_near_duplicates_merge_into_the_better_one_if_the_tasks_use_them():
    steps = "\n".join(f"- Check the {part} of it" for part in ("address", "price", "weight", "date", "size", "name"))
    twins = skill("post", "Sending a parcel.", steps) | skill("ship", "Parcel freight.", f"{steps}\n- Insure")

    merged = propose(twins, capsules=trials("post", 1) + trials("ship", 0.6), memory=TIDYING_TURN)

    (survivor,) = Contents(merged.files).skills
    assert events(merged) == [("ship", "merged")]
    assert (survivor.description, survivor.body) == ("Sending a parcel. Parcel freight.", f"{steps}\n- Insure")
    assert not propose(twins, memory=TIDYING_TURN).tidying


def test_at_the_cap_the_weakest_measured_skill_makes_way_and_comes_back_when_there_is_room():
    library = ORDERS | skill("tax", "Tax.", "Add the tax on.") | skill("untried", "Poems.", "Rhyme every line.")
    capsules = trials("orders", 1) + trials("tax", 0.9)

    full = propose(library, options={"cap": 3}, capsules=capsules)
    later = propose(full.files, capsules=capsules, memory=TIDYING_TURN)

    assert events(full) == [("give-dates", "born"), ("tax", "retired")]
    assert events(later) == [("tax", "revived")]


def test_a_retired_skill_is_revived_when_its_pattern_returns():
    born = Contents(propose(ORDERS).files)
    resting = lifecycle.retire(born.files, born.skills[0])

    proposal = propose(resting, desk=ScriptedDesk(skill=DATES | {"name": "another-name"}))

    assert events(proposal) == [("give-dates", "revived")]
    assert proposal.files == born.files
