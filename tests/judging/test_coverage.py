import pytest

from judging import calibration, coverage, triggers
from judging.models import Replay
from runtime.chat import Message
from skills.contents import Contents
from skills.repositories import contents_of
from tests.scenes import SHOP, SKILL, add_traces, bless, called, drain, files_of, refund, shop_model
from traces import goldens
from traces.conversation import READ_SKILL
from workspaces.errors import Forbidden, Invalid, TooLarge

PARCELS = "skills/parcels/SKILL.md"


def skill(name, description):
    return f"---\nname: {name}\ndescription: {description}\n---\nDo it well.\n"


STORE = {**SHOP, PARCELS: skill("parcels", "Track a parcel.")}


def tracking(number):
    return [Message("user", f"Where is parcel {number}?"), Message("assistant", "On its way.")]


def edited(changes):
    return Contents(files_of({path: text for path, text in {**STORE, **changes}.items() if text}))


@pytest.fixture
def store(make_workspace):
    return make_workspace(STORE)


def test_a_case_knows_the_skills_read_in_its_trace_and_in_replays_of_main(
    store, model_for, django_assert_max_num_queries
):
    asking, *rest = refund(1)
    reading, plain = bless(store, [asking, *called(READ_SKILL, name="parcels"), *rest], refund(2))
    model_for(store, shop_model)
    calibration.start(store, [plain.pk])
    drain()
    first, second = Replay.objects.values_list("pk", flat=True)[:2]
    Replay.objects.filter(pk=first).update(skills_read=["refunds"])
    Replay.objects.filter(pk=second).update(skills_read=["forgotten"], calibrates=False)
    with django_assert_max_num_queries(2):
        cases = coverage.cases_of(store.workspace)
    assert {pk: case.read for pk, case in cases.items()} == {
        reading.version.pk: {"parcels"},
        plain.version.pk: {"refunds"},
    }
    assert list(cases[reading.version.pk].turns) == [asking]


def test_suggestions_are_recent_unblessed_and_shared_among_the_skills(store):
    (old_refund,) = add_traces(store, refund(1))
    parcels = add_traces(store, *map(tracking, range(4)))
    add_traces(store, [Message("user", "Where is my unanswered parcel?")])
    _, retired = bless(store, tracking(8), tracking(9))
    goldens.revise(store, retired, retired=True)
    contents = contents_of(store.workspace)
    assert coverage.suggestions(store.workspace, contents, [PARCELS]) == parcels[::-1]
    assert coverage.suggestions(store.workspace, contents, [PARCELS, SKILL], 2) == [parcels[-1], old_refund]
    assert coverage.suggestions(store.workspace, contents, []) == []


def test_suggestions_look_only_so_far_back(store, monkeypatch):
    monkeypatch.setattr(coverage, "TRACES_SEARCHED", 2)
    add_traces(store, tracking(1), refund(1), refund(2))
    assert coverage.suggestions(store.workspace, contents_of(store.workspace), [PARCELS]) == []


def test_the_survey_shows_what_covers_each_skill_or_could(store):
    (golden,) = bless(store, refund(1))
    traces = add_traces(store, tracking(1))
    parcels, refunds = coverage.survey(store.workspace, contents_of(store.workspace)).skills
    assert (parcels.goldens, parcels.suggested) == ([], traces)
    assert [(each.steadiness.version, each.link) for each in refunds.goldens] == [(golden.version, "used")]


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({SKILL: skill("refunds", "Give money back.")}, "should trigger refunds, and no longer does."),
        ({SKILL: skill("money", "Give it back.")}, "should trigger refunds, and no longer does."),
        ({SKILL: ""}, "should trigger refunds, which the edit removes."),
        ({PARCELS: skill("parcels", "Track an order.")}, "should not trigger parcels, and now does."),
        ({SKILL: "", "skills/shop/refunds/SKILL.md": SHOP[SKILL]}, None),
        ({SKILL: f"{SHOP[SKILL]}Be brief.\n"}, None),
    ],
)
def test_an_edit_misroutes_only_prompts_that_main_gets_right(store, changes, ending):
    triggers.add(store, "refunds", "Cancel my order")
    triggers.add(store, "parcels", "Cancel my order", should=False)
    triggers.add(store, "refunds", "Main never routed this")
    found = triggers.misrouted(store.workspace, edited({}), edited(changes))
    assert [each["message"] for each in found] == ([f"“Cancel my order” {ending}"] if ending else [])


def test_new_skills_can_crowd_an_old_one_out(store):
    triggers.add(store, "refunds", "Cancel my order")
    rivals = {f"skills/c{n}/SKILL.md": skill(f"c{n}", "Cancel an order.") for n in range(3)}
    (found,) = triggers.misrouted(store.workspace, edited({}), edited(rivals))
    assert (found["skill"], found["prompt"], found["should"]) == ("refunds", "Cancel my order", True)


def test_a_prompt_is_kept_once_and_only_by_a_reviewer(store, join):
    triggers.add(store, "refunds", "Cancel it")
    triggers.add(store, SKILL, " Cancel it ", should=False)
    trigger = store.workspace.triggers.get()
    assert not trigger.should
    for skill_name, prompt, error in [("none", "x", Invalid), (SKILL, " ", Invalid), (SKILL, "x" * 2001, TooLarge)]:
        with pytest.raises(error):
            triggers.add(store, skill_name, prompt)
    with pytest.raises(Forbidden):
        triggers.remove(join(store, "viewer"), trigger)
