import pytest

from runtime.chat import Message, ToolCall
from tests.scenes import called, calling
from traces import conversation
from traces.conversation import READ_SKILL, Call


def batch(*ids):
    return Message("assistant", tool_calls=tuple(ToolCall(id, f"tool{n}", "{}") for n, id in enumerate(ids)))


def result(text, id=None):
    return Message("tool", text, tool_call_id=id)


def results_of(*messages):
    return [call.result for call in conversation.calls_in(messages)]


def test_results_find_their_calls_by_id_in_any_order():
    assert results_of(batch("a", "b"), result("B", "b"), result("A", "a")) == ["A", "B"]


def test_an_id_repeated_within_a_batch_pairs_by_position():
    assert results_of(batch("a", "a"), result("1", "a"), result("2", "a")) == ["1", "2"]


def test_an_unanswered_call_does_not_take_the_result_of_a_later_one_with_its_id():
    assert results_of(batch("a"), batch("a"), result("late", "a")) == [None, "late"]


@pytest.mark.parametrize(("call_id", "result_id"), [("", None), ("a", None), ("", "x"), ("a", "x")])
def test_missing_and_unknown_ids_pair_by_position(call_id, result_id):
    assert results_of(batch(call_id, call_id), result("1", result_id), result("2", result_id)) == ["1", "2"]


def test_a_result_with_no_id_answers_the_latest_batch_though_an_earlier_one_had_no_ids():
    assert results_of(batch(""), result("1"), batch("b"), result("2")) == ["1", "2"]


def test_a_surplus_result_answers_nothing():
    assert results_of(result("0"), batch("a", "b"), result("1", "a"), result("2", "a")) == ["1", None]


def test_arguments_that_are_not_json_are_kept_as_text():
    message = Message("assistant", tool_calls=(ToolCall("a", "run", "{oops"), ToolCall("b", "run", " ")))
    assert conversation.calls_in([message]) == [Call("run", "{oops"), Call("run", {})]


def test_reading_a_skill_is_no_call_to_the_world():
    assert conversation.calls_in(called(READ_SKILL, name="refunds")) == []


def test_replies_are_the_last_words_of_each_turn_and_a_goodbye_is_no_turn():
    messages = [
        Message("user", "Hello"),
        Message("assistant", "Let me look."),
        calling("get_order"),
        Message("assistant", " Found it. "),
        Message("user", "Refund it"),
        Message("assistant", "Done."),
        Message("user", "Bye"),
    ]
    assert conversation.replies(messages) == ["Found it.", "Done."]
    assert conversation.answer(messages) == "Done."
    assert [turn.text for turn in conversation.user_turns(messages)] == ["Hello", "Refund it"]
