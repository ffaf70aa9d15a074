import pytest

from runtime.chat import Message, Reply, ToolSpec
from skills.contents import Contents
from tests.scenes import SHOP, calling, files_of
from traces.agents import builtin
from traces.agents.task import AgentFailed, Task
from traces.conversation import READ_SKILL, Call

DONE = Message("assistant", "Done.")


def skill(name):
    return f"---\nname: {name}\ndescription: All about {name}.\n---\nSteps for {name}.\n"


LIBRARY = {f"skills/{name}/SKILL.md": skill(name) for name in ("refunds", "parcels", "invoices", "vouchers")}


def converse(texts, turns, *script):
    """The conversation, and the requests that the model got. The script's last reply repeats."""
    requests = []

    def complete(request):
        requests.append(request)
        return Reply(script[min(len(requests), len(script)) - 1])

    messages = builtin.converse(
        Contents(files_of(texts)),
        [Message("user", turn) for turn in turns],
        [],
        complete=complete,
        call_tool=lambda tool, arguments: Call(tool, arguments, f"{tool} ran"),
        max_turns=3,
    )
    return list(messages), requests


def test_the_prompt_holds_the_matching_skill_and_only_lists_the_others():
    texts = {**LIBRARY, "prompts/system.md": "Be kind.", "memory/notes.md": "Ann is a regular."}
    _, (request,) = converse(texts, ["Where is my parcel?"], DONE)
    prompt = request.messages[0].text
    assert all(part in prompt for part in ("Be kind.", "Ann is a regular.", "Steps for parcels", "- refunds:"))
    assert "Steps for refunds" not in prompt
    assert [tool.name for tool in request.tools] == [READ_SKILL]


def test_a_lone_skill_is_used_though_no_word_matches():
    _, (request,) = converse(SHOP, ["Hello"], DONE)
    assert "Refund it." in request.messages[0].text
    assert request.tools == ()


@pytest.mark.parametrize(
    ("asked", "result"),
    [
        ({"name": "refunds"}, "Steps for refunds"),
        ({"name": "refunds", "file": "limits.md"}, "At most 50."),
        ({"name": "refunds", "file": "../../eval/key.md"}, "no such skill or file"),
        ({"name": "unknown"}, "no such skill or file"),
    ],
)
def test_the_agent_reads_a_skill_and_its_files_and_nothing_else(asked, result):
    texts = {**LIBRARY, "skills/refunds/limits.md": "At most 50.", "eval/key.md": "The answers."}
    messages, _ = converse(texts, ["Hello"], calling(READ_SKILL, **asked), DONE)
    assert result in messages[-2].text


def test_a_workspace_that_is_one_skill_can_read_its_files():
    texts = {"SKILL.md": skill("refunds"), "limits.md": "At most 50."}
    messages, requests = converse(texts, ["Hi"], calling(READ_SKILL, name="refunds", file="limits.md"), DONE)
    assert [tool.name for tool in requests[0].tools] == [READ_SKILL]
    assert messages[-2].text == "At most 50."


def test_each_turn_sees_the_calls_and_answers_before_it():
    _, requests = converse(SHOP, ["One", "Two"], calling("get_order"), DONE)
    assert [message.text for message in requests[-1].messages[1:]] == ["One", "", "get_order ran", "Done.", "Two"]


def test_an_agent_that_never_stops_calling_has_failed():
    with pytest.raises(AgentFailed, match="after 3 model calls"):
        converse(SHOP, ["One"], calling("get_order"))


def test_each_tool_is_offered_by_its_best_known_definition():
    contents = Contents(files_of(SHOP))
    cassette = [Call("get_order", {"order": 1}), Call("refund_order", {"order": 1})]
    task = Task([], cassette, tools=[ToolSpec("refund_order", "As recorded.")])
    tools = {tool.name: tool for tool in task.tools_for(contents, contents.manifest)}
    assert tools["get_order"].parameters["properties"] == {"order": {"type": "number"}}
    assert tools["refund_order"].description == "As recorded."
    assert tools["delete_order"] == ToolSpec("delete_order")
