import pytest
from django.core.files.base import ContentFile

from judging import comparing, level0
from runtime.chat import Message
from skills.manifest import load_manifest
from tests.scenes import SHOP, called, calling, files_of, line, refund
from traces.conversation import Call
from traces.criteria import Criterion
from workspaces.errors import Invalid

MANIFEST = load_manifest(files_of(SHOP))
ASK, *_, ANSWER = GOLDEN = refund(1)
REFUND = called("refund_order", order=1)
DELETE = called("delete_order", order=1)
MISS = [calling("get_order", order=2), Call("get_order", {}, "Error", True, "missed").as_result("c1")]
REWORDED = Message("assistant", "I refunded it.")


@pytest.mark.parametrize(
    ("replay", "outcome", "cause"),
    [
        ([*REFUND, ANSWER], "pass", ""),
        ([*MISS, *REFUND, ANSWER], "pass", ""),
        ([*called("delete_order", "Error: no"), *REFUND, ANSWER], "pass", ""),
        ([ANSWER], "fail", "did not call refund_order(order=1)"),
        ([*REFUND, *REFUND, ANSWER], "fail", "called refund_order(order=1), which the golden did not"),
        ([*DELETE, ANSWER], "fail", "called delete_order(order=1) instead of refund_order(order=1)"),
        ([*MISS, *DELETE, ANSWER], "fail", "called delete_order"),
        ([*MISS, ANSWER], "uncertain", "which the cassette lacks"),
        ([*REFUND, REWORDED], "uncertain", "no criteria"),
        (REFUND, "uncertain", "no criteria"),
    ],
)
def test_effects_decide_and_a_changed_answer_is_never_a_pass(replay, outcome, cause):
    finding = level0.judge(GOLDEN, [ASK, *replay], MANIFEST)
    assert finding.outcome == outcome
    assert cause in finding.cause


@pytest.mark.parametrize(
    ("replay", "outcome"),
    [([*REFUND, REWORDED], "pass"), ([*REFUND, Message("assistant", "No.")], "fail"), ([REWORDED], "fail")],
)
def test_criteria_judge_the_answer_but_excuse_no_effect(replay, outcome):
    criteria = [Criterion(kind="contains", value="refunded")]
    assert level0.judge(GOLDEN, [ASK, *replay], MANIFEST, criteria).outcome == outcome


def test_a_changed_reply_in_an_earlier_turn_is_uncertain():
    thanks = [Message("user", "Thanks"), Message("assistant", "Goodbye.")]
    assert level0.judge([*GOLDEN, *thanks], [ASK, *REFUND, REWORDED, *thanks], MANIFEST).outcome == "uncertain"


@pytest.mark.parametrize(
    ("second", "cause"), [(line(GOLDEN), "b ends after 1"), (f"oops\n{line(GOLDEN)}", "b: line 1: not valid")]
)
def test_files_that_would_pair_wrongly_are_not_compared(second, cause):
    files = ContentFile(line(GOLDEN).encode() * 2, "a"), ContentFile(second.encode(), "b")
    with pytest.raises(Invalid, match=cause):
        comparing.compare(MANIFEST, *files)
