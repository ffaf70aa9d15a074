from runtime.chat import Message
from tests.scenes import called
from traces import store as traces
from traces.capture import sightings
from traces.conversation import Call, calls_in
from traces.formats.recordings import Recording

ASK = Message("user", "Open a ticket.")


def capture(shop, trace, messages):
    """As the capture proxy stores a conversation that has grown."""
    trace_id = trace and trace.pk
    corrected = sightings.corrected(shop.workspace, trace_id, messages)
    return traces.grow(shop.workspace, trace_id, Recording(tuple(corrected)))


def stored_calls(shop):
    return [calls_in(trace.conversation) for trace in shop.workspace.traces.order_by("pk")]


def test_a_sighting_is_a_trace_of_its_own_until_a_conversation_claims_it(shop, django_assert_num_queries):
    told = [ASK, *called("mcp_help_desk_open_ticket", '{"error": "Queue full"}', title="Jam")]
    with django_assert_num_queries(1):
        assert sightings.corrected(shop.workspace, None, told) == told

    opened = Call("open-ticket", {"title": "Jam"}, "Queue full", True, mcp={"structuredContent": {"open": 99}})
    other, more = Call("open-ticket", {"title": "Leak"}, "T2"), Call("open-ticket", {"title": "Jam"}, "T3")
    sightings.report(shop, "one", [opened, other])
    assert stored_calls(shop) == [[opened, other]]

    trace = capture(shop, None, told)
    assert stored_calls(shop) == [[other], [opened]]
    sightings.report(shop, "two", [more])
    told += called("mcp_help_desk_open_ticket", '{"result": "T3"}', title="Jam")
    for _ in range(2):
        trace = capture(shop, trace, told)
        assert stored_calls(shop) == [[other], [opened, more]]
    assert trace.sightings.count() == 2

    sightings.report(shop, "three", [Call("open-ticket", {"title": "Jam"}, "T4")])
    assert capture(shop, trace, trace.conversation).messages == trace.messages


def test_conversations_that_make_the_same_call_at_once_each_get_their_own_result(shop):
    first, second = (Call("open_ticket", {}, f"Opened.\nT{number}") for number in (1, 2))
    sightings.report(shop, "shared", [first, second])
    assert calls_in(capture(shop, None, [ASK, *called("Read", "Opened.")]).conversation)[0].tool == "Read"
    for number, real in [(1, first), (2, second)]:
        told = [ASK, *called("mcp__desk__open_ticket", f'{{"result": "Opened.\\nT{number}"}}')]
        assert calls_in(capture(shop, None, told).conversation) == [real]
    assert shop.workspace.traces.count() == 3


def test_secrets_are_masked_before_they_are_stored_and_the_call_is_still_claimed(shop):
    secret = "ghp_" + "a1B2" * 9
    sightings.report(shop, "one", [Call("log_in", {"token": secret}, f"Accepted {secret}")])
    assert secret not in str([*shop.workspace.sightings.values(), *shop.workspace.traces.values()])
    trace = capture(shop, None, [ASK, *called("desk__log_in", "Accepted", token=secret)])
    assert [call.tool for call in calls_in(trace.conversation)] == ["log_in"]
    assert shop.workspace.traces.count() == 1


def test_a_long_session_goes_on_in_another_trace(shop, monkeypatch):
    monkeypatch.setattr(sightings, "CALLS_A_TRACE", 2)
    sightings.report(shop, "one", [Call("get", {"n": number}, "ok") for number in range(5)])
    assert [len(calls) for calls in stored_calls(shop)] == [2, 2, 1]


def test_a_call_claims_one_sighting_however_often_it_is_stored_and_a_branch_shares_it(shop):
    mine, theirs = Call("open_ticket", {}, "T1"), Call("open_ticket", {}, "T2")
    sightings.report(shop, "shared", [mine, theirs])
    told = [ASK, *called("desk__open_ticket", "T1")]
    capture(shop, capture(shop, None, told), told)
    capture(shop, None, [*told, Message("user", "Now another way.")])
    assert stored_calls(shop) == [[theirs], [mine], [mine]]

    sightings.report(shop, "twin", [mine])
    capture(shop, None, told)
    assert stored_calls(shop) == [[theirs], [mine], [mine], [mine]]
