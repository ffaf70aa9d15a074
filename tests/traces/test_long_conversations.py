import json

import pytest

from runtime import jobs
from runtime.chat import Message, Reply
from runtime.jobs import lifecycle
from skills import snapshots
from skills.contents import Contents
from tests.scenes import SHOP, SKILL, called, calling, files_of
from traces import rollouts
from traces.agents import builtin, users
from traces.agents.forking import fork_point
from traces.agents.task import Task
from traces.cassette import Player
from traces.conversation import READ_SKILL, Call, calls_in, user_turns


def skill(name, body="Steps."):
    return f"---\nname: {name}\ndescription: All about {name}.\n---\n{body}\n"


def user(text):
    return Message("user", text)


def agent(text):
    return Message("assistant", text)


def edited(name):
    return {f"skills/{name}/SKILL.md": skill(name, "Other steps.")}


LIBRARY = {**SHOP, **{f"skills/{name}/SKILL.md": skill(name) for name in ("parcels", "invoices", "vouchers")}}
RECORDED = [
    user("Where is my parcel?"),
    *called("get_order", "late", order=1),
    agent("It is late."),
    user("Then refund it."),
    *called(READ_SKILL, skill("vouchers").strip(), name="vouchers"),
    *called("refund_order", order=1),
    agent("Refunded."),
]


def contents(changes=None):
    return Contents(files_of({**LIBRARY, **(changes or {})}))


@pytest.mark.parametrize(
    ("changes", "fork"),
    [
        (edited("parcels"), 0),
        ({SKILL: f"{SHOP[SKILL]}Be brief.\n"}, 2),
        (edited("vouchers"), 3),
        (edited("invoices"), 0),
        ({"prompts/system.md": "Be curt."}, 0),
        ({"memory/notes.md": "Ann is a regular.", **edited("vouchers")}, 0),
        ({SKILL: SHOP[SKILL].replace("an order", "a purchase")}, 0),
        ({"tools/registry.yaml": "tools:\n  - name: wave\n", **edited("vouchers")}, 0),
    ],
)
def test_the_fork_is_where_the_edit_first_reaches_the_model(changes, fork):
    assert fork_point(RECORDED, contents(), contents(changes)) == fork


def test_nothing_after_a_live_read_is_reused():
    assert fork_point(RECORDED, contents(), contents(edited("vouchers")), live=["get_order"]) == 1


@pytest.mark.parametrize(
    ("recorded", "fork"),
    [
        ([agent("Hello!"), *RECORDED], 0),
        ([*RECORDED[:4], user("Hello?"), *RECORDED[4:]], 2),
        ([*RECORDED[:2], *RECORDED[3:]], 1),
        ([Message("system", "An older prompt."), *RECORDED], 3),
    ],
)
def test_only_strict_turn_taking_is_retraced(recorded, fork):
    assert fork_point(recorded, contents(), contents(edited("vouchers"))) == fork


@pytest.fixture
def perform(shop):
    def perform(files, **options):
        job = lifecycle.claim(jobs.enqueue(shop, "record", {}).pk)
        task = Task(user_turns(RECORDED), calls_in(RECORDED), recorded=RECORDED, **options)
        snapshot = snapshots.store(shop.workspace, files.files)
        return rollouts.perform(jobs.Context(job, 60), snapshot, files.manifest, task)

    return perform


def as_recorded(request):
    replies = [message for message in RECORDED if message.role == "assistant"]
    return replies[sum(message.role == "assistant" for message in request.messages)]


def gist(messages):
    return [(each.role, each.text, [(call.name, call.arguments) for call in each.tool_calls]) for each in messages]


def test_a_forked_rollout_has_the_same_conversation_for_fewer_calls(shop, model_for, perform):
    server, new = model_for(shop, as_recorded), contents(edited("vouchers"))
    whole = perform(new)
    assert len(server.requests) == 5
    forked = perform(new, fork=fork_point(RECORDED, contents(), new))
    assert len(server.requests) == 5 + 2
    assert (forked.ending, forked.turns) == ("finished", whole.turns)
    assert gist(forked.messages) == gist(whole.messages)
    assert [request.body for request in server.requests[5:]] == [request.body for request in server.requests[3:5]]
    assert "Other steps." in json.dumps(server.requests[5].body)


def test_skills_are_chosen_anew_at_each_turn():
    prompts = []

    def complete(request):
        prompts.append(request.messages[0].text)
        return Reply(agent("Yes."))

    turns = [user("Where is my parcel?"), user("Thanks."), user("Send the invoice.")]
    messages = list(builtin.converse(contents(), turns, [], complete=complete, call_tool=Call, max_turns=1))
    assert ["# Skill: parcels" in prompt for prompt in prompts] == [True, True, True]
    assert ["# Skill: invoices" in prompt for prompt in prompts] == [False, False, True]
    assert sum(message.role == "system" for message in messages) == 2


def played(replies, *moves):
    """What the user says to an agent that gives these replies, and how often a model was asked."""
    asked = []

    def complete(request):
        asked.append(request)
        move, message = moves[min(len(asked), len(moves)) - 1]
        return Reply(agent(""), data={"move": move, "message": message})

    speak, history, waiting = users.Improvising(RECORDED, complete), [], iter(replies)
    while turn := speak(history):
        history += [turn, agent(next(waiting, replies[-1]))]
    return [message.text for message in history[2::2]], len(asked)


@pytest.mark.parametrize(
    ("replies", "moves", "said", "asked"),
    [
        (["It is late.", "Refunded."], [], ["Then refund it."], 0),
        (["It is delayed.", "Done."], [("recorded", "")], ["Then refund it."], 1),
        (["Which one?", "It is late.", "Done."], [("own", "Order 1.")], ["Order 1.", "Then refund it."], 1),
        (["It is late.", "Sure?", "Done."], [("own", "Yes.")], ["Then refund it.", "Yes."], 1),
        (["Goodbye."], [("stop", "")], [], 1),
        (["Which one?", "Done."], [("own", " ")], ["Then refund it."], 1),
        (["What?"], [("own", "That.")], ["That."] * users.OWN_TURNS + ["Then refund it."], users.OWN_TURNS),
    ],
)
def test_a_model_plays_the_user_only_when_the_agent_leaves_the_recording(replies, moves, said, asked):
    assert played(replies, *moves) == (said, asked)


def test_a_played_user_speaks_through_the_check_model_and_is_not_the_agents_cost(shop, model_for, perform):
    model_for(shop, "Which one?", "It is late.", "Refunded.")
    model_for(shop, '{"move": "own", "message": "Order 1."}', role="check")
    performance = perform(contents(), play_user=True)
    said = [turn.text for turn in user_turns(performance.messages)]
    assert (said, performance.turns) == (["Where is my parcel?", "Order 1.", "Then refund it."], 3)


def test_a_played_user_that_talks_nonsense_is_a_fault_not_the_agents_failure(shop, model_for, perform):
    model_for(shop, "Which one?")
    model_for(shop, '{"move": "dance"}', role="check")
    assert perform(contents(), play_user=True).ending == "fault"


def live_player(live, names="[get_order]"):
    manifest = contents({"manifest.yaml": f"{SHOP['manifest.yaml']}live: {names}\n"}).manifest
    return Player(calls_in(RECORDED), manifest, live=live)


def test_only_a_live_read_is_made_afresh():
    player = live_player(lambda tool, arguments: f"{tool} {arguments['order']} today")
    assert player.call("get_order", {"order": 1}).result == "get_order 1 today"
    assert player.call("get_order", {"order": 2}) == Call("get_order", {"order": 2}, "get_order 2 today")
    assert player.call("refund_order", {"order": 1}).result == "ok"
    assert player.call("delete_order", {"order": 1}).unserved == "refused"
    assert len(player.served) == 4


def test_with_nothing_to_perform_it_a_live_read_comes_from_the_cassette():
    assert live_player(None).call("get_order", {"order": 1}).result == "late"


def test_a_read_that_the_cassette_lacks_is_a_miss(shop, model_for, perform):
    model_for(shop, calling("get_order", order=2), "I cannot tell.")
    performance = perform(contents())
    assert (performance.ending, calls_in(performance.messages)[0].unserved) == ("finished", "missed")
