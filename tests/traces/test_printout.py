import pytest

from runtime.chat import Message, ToolCall
from tests.scenes import called, calling, line, refund
from traces.agents import printout
from traces.agents.task import AgentFailed
from traces.conversation import Call, calls_in

TURNS = refund(1)[:1]
DONE = Message("assistant", "Done.")
REFUSED = Call("refund_order", {"order": 2}, "Error: refused", True, "refused")


@pytest.mark.parametrize("text", ["Done.", '{"total": 20}', "Two\nlines"])
def test_anything_but_messages_is_the_answer(text):
    assert printout.read(f"{text}\n", TURNS) == [*TURNS, Message("assistant", text)]


@pytest.mark.parametrize("printed", [line(refund(1)), "Starting\n" + line(refund(1)), line(refund(1)[1:])])
def test_printed_messages_are_the_conversation(printed):
    assert printout.read(printed, TURNS) == refund(1)


def test_malformed_messages_are_the_agents_failure():
    with pytest.raises(AgentFailed, match="not in OpenAI form"):
        printout.read('{"messages": [7]}', TURNS)


@pytest.mark.parametrize(
    "account",
    [[], called("refund_order", "Error: it did nothing", order=2), [calling("refund_order", order=2)]],
    ids=["hidden", "restated", "left unanswered"],
)
def test_a_served_call_appears_once_with_its_true_result(account):
    messages = printout.with_served([*TURNS, *account, DONE], [REFUSED])
    assert calls_in(messages) == [REFUSED]
    assert messages[-1] == DONE


def test_a_result_left_out_of_a_batch_with_no_ids_goes_to_its_own_call():
    batch = Message("assistant", tool_calls=(ToolCall("", "own", "{}"), ToolCall("", "refund_order", '{"order": 2}')))
    messages = printout.with_served([*TURNS, batch, Message("tool", "mine")], [REFUSED])
    assert calls_in(messages) == [Call("own", {}, "mine"), REFUSED]


def test_indented_messages_after_a_log_line_are_still_messages():
    printed = 'Starting {up}\n{\n  "messages": [\n    {"role": "assistant", "content": "Done."}\n  ]\n}\n'
    assert printout.read(printed, [Message("user", "Go.")])[-1] == Message("assistant", "Done.")
