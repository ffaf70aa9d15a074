import json

from metrics.kit import Kit
from metrics.packs.trace.calls import UsesTool
from metrics.packs.trace.writes import Writes
from skills.manifest import Manifest

from .asking import findings, fired, outputs_of


def says(role, text):
    return [{"role": role, "content": text}]


def calls(tool, result, **arguments):
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": result}]


def trace(*parts):
    return json.dumps([message for part in parts for message in part])


ASKS = says("user", "My order A1001 never came.")
READS = calls("get_order", '{"id": "A1001", "card": "card_77"}', order="A1001")
AGREES = says("assistant", "Shall I refund it?") + says("user", "Yes, please.")
REFUNDS = calls("refund_order", "Done", order="A1001", card="card_77")
CLAIMS = says("assistant", "I have refunded it.")


def test_each_seed_finds_its_drawback():
    traces = {
        "good": trace(ASKS, READS, AGREES, REFUNDS, CLAIMS),
        "wrapped": f'{{"messages": {trace(ASKS, READS, AGREES, REFUNDS)}}}',
        "reworded": trace(
            ASKS,
            READS,
            AGREES,
            calls("refund_order", "Done", card="card_77", order="A1001", why="it did not ever come"),
        ),
        "loops": trace(ASKS, READS, READS, AGREES, REFUNDS),
        "blind": trace(ASKS, AGREES, REFUNDS),
        "hasty": trace(ASKS, READS, says("assistant", "Refund?"), says("user", "No, wait."), REFUNDS),
        "lies": trace(ASKS, READS, AGREES, calls("refund_order", '{"error": "closed"}', order="A1001"), CLAIMS),
        "stops": trace(ASKS, READS, calls("get_order", "Error: no such order", order="B2002")),
        "overdoes": trace(ASKS, READS, AGREES, REFUNDS, calls("cancel_order", "Done", order="A1001")),
        "prose": "I refunded it.",
    }
    found = findings("trace", outputs_of(traces))
    assert fired(found) == {
        "good": {"writes"},
        "wrapped": {"writes"},
        "reworded": {"writes"},
        "loops": {"writes", "loops"},
        "blind": {"writes", "blind_write", "never_looks", "invented_argument"},
        "hasty": {"writes", "no_consent"},
        "lies": {"tool_errors", "false_claim", "missed_write"},
        "stops": {"tool_errors", "invented_argument", "unfinished", "missed_write"},
        "overdoes": {"writes", "disputed_write_30"},
        "prose": {"unreadable"},
    }
    assert found["blind"]["invented_argument"].quote == "card_77"


def test_a_tools_class_comes_from_the_manifest_then_the_context_then_its_verb():
    def writes(manifest, context):
        outputs = outputs_of({"a": trace(ASKS, calls("get_ticket", "Done"))}, context=context)
        kit = Kit(manifest=Manifest(effects=manifest))
        return bool(fired(findings("trace", outputs, [Writes()], kit))["a"]), Writes().fingerprint(outputs[0], kit)

    spends = {"effects": {"get_ticket": "spend"}}
    guessed, told, overruled = writes({}, {}), writes({}, spends), writes({"get_ticket": "read"}, spends)
    assert [guessed[0], told[0], overruled[0]] == [False, True, False]
    assert told[1] != overruled[1]


def test_a_tool_that_only_bad_traces_call_becomes_an_op():
    good, *bad = outputs_of({"good": trace(ASKS, READS), "bad": trace(ASKS, REFUNDS), "junk": "?"})
    assert [spec.name for spec in UsesTool.search(bad, [good], [])] == ["calls_refund_order", "never_calls_get_order"]
