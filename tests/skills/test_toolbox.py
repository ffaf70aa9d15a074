import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.chat import ToolSpec
from skills.toolbox import Toolbox, load_tools
from tests.skills.samples import quick, soup, tree

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
ABOUT = {"name": "close", "description": "Close it"}
OPENAI = {"type": "function", "function": {**ABOUT, "parameters": SCHEMA}}


def load(content, path="tools/registry.yaml"):
    return load_tools(tree({path: content}))


@pytest.mark.parametrize("suffix", ["yaml", "json", "JSONL"])
@pytest.mark.parametrize(
    "document",
    [
        OPENAI,
        [OPENAI],
        {"name": "close", "writes": True, "schema": OPENAI},
        {"tools": [{**ABOUT, "input_schema": SCHEMA}]},
        {"tools": [{**ABOUT, "inputSchema": SCHEMA}]},
        {"functions": [{**ABOUT, "schema": SCHEMA}]},
        {"tools": [{**ABOUT, "parameters": {"id": {"type": "integer"}}, "required": ["id"]}]},
        {"tools": [{**ABOUT, "parameters": [{"name": "id", "type": "int", "required": True}]}]},
        {"tools": {"close": {"description": "Close it", "parameters": {"id": "int"}, "required": "id"}}},
        {"close": {"description": "Close it", "parameters": SCHEMA}},
    ],
)
def test_every_shape_gives_the_same_tool(document, suffix):
    assert load(json.dumps(document), f"tools/a.{suffix}") == Toolbox((ToolSpec("close", "Close it", SCHEMA),))


def test_a_name_is_enough():
    assert load("tools: [a, {name: b, file: b.py}]".encode("utf-16")).tools == (ToolSpec("a"), ToolSpec("b"))


def test_yaml_values_are_read_as_json_would_be():
    (tool,) = load("name: a\nparameters:\n  on: {enum: [yes, 2024-01-01, 010, 1, 2.5, true]}\n  type: str").tools
    assert tool.parameters["properties"] == {
        "on": {"enum": ["yes", "2024-01-01", "010", 1, 2.5, True]},
        "type": {"type": "string"},
    }


def test_types_are_respelled_and_a_flawed_schema_earns_a_warning():
    toolbox = load("name: a\nparameters: {type: OBJECT, properties: {n: {type: INTEGER, minimum: '1'}}}")
    assert toolbox.tools[0].parameters["properties"] == {"n": {"type": "integer", "minimum": "1"}}
    assert "properties.n.minimum: '1' is not of type 'number'" in toolbox.warnings[0]


def test_a_json_array_loads_under_the_name_of_json_lines():
    assert load(json.dumps([ABOUT], indent=2), "tools/a.jsonl") == Toolbox((ToolSpec("close", "Close it"),))


def test_code_and_files_elsewhere_are_not_read():
    assert load_tools(tree({"tools/a.py": "raise SystemExit", "memory/a.json": json.dumps(OPENAI)})) == Toolbox()


def test_of_two_tools_with_one_name_the_first_counts():
    toolbox = load_tools(tree({"tools/a.yml": "name: x", "tools/b.yml": "name: x", "tools/c.yml": "tools: {x: B}"}))
    assert toolbox.tools == (ToolSpec("x"),)
    assert toolbox.warnings == ("tools/c.yml: 'x' differs from the one in use (tools/a.yml).",)


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("{oops", "not valid JSON"),
        ("7", "not a tool"),
        ('{"description": "a"}', "no name"),
        ('{"name": "a", "parameters": 7}', "neither a mapping nor a list"),
        ('{"name": "a", "parameters": {"b": {"default": NaN}}}', "left out"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_load(line, warning):
    toolbox = load(f'\n{line}\r\n{{"name": "good"}}\n', "tools/a.jsonl")
    assert toolbox.tools == (ToolSpec("good"),)
    assert toolbox.warnings[0].startswith("tools/a.jsonl, line 2: ")
    assert warning in toolbox.warnings[0]


words = st.sampled_from(
    ["tools", "name", "function", "schema", "parameters", "properties", "type", "object", "required"]
)
documents = st.recursive(
    words | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)
texts = documents.map(lambda value: json.dumps([value, {"name": "a", "parameters": value}]))


@quick(80)
@given(texts | soup("name: a\n", "parameters: ", "tools: "))
def test_whatever_loads_can_be_sent_to_a_provider(text):
    for tool in load(text).tools:
        assert json.loads(json.dumps(tool.parameters))["type"] == "object"
        assert isinstance(tool.parameters["properties"], dict)
