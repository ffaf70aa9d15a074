"""The tools that a workspace declares under tools/. They are read as data; no code is ever imported."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from runtime.chat import ToolSpec
from skills.encodings import decode, with_lf
from skills.files import Files
from skills.tool_schemas import is_schema, schema_flaw, to_schema
from skills.yaml_text import read_yaml
from workspaces import limits
from workspaces.errors import Invalid, PawlError
from workspaces.text import quoted

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
_TOOL_KEYS = frozenset({"name", "function", "schema"})
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "schema")
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")
_WARNINGS = 100


@dataclass(frozen=True)
class Toolbox:
    tools: tuple[ToolSpec, ...] = ()
    warnings: tuple[str, ...] = ()


def load_tools(files: Files) -> Toolbox:
    """Every tool that can be read, in path order. Of two with one name, the first counts."""
    tools: dict[str, tuple[ToolSpec, str]] = {}
    warnings: list[str] = []
    for path in sorted(files):
        if not (path.lower().startswith("tools/") and path.lower().endswith(_SUFFIXES)):
            continue
        for where, definition in _definitions(path, files[path].data, warnings):
            try:
                tool = _tool(definition)
            except Invalid as error:
                warnings.append(f"{where}: {error}")
                continue
            first, source = tools.setdefault(tool.name, (tool, where))
            if first != tool:
                warnings.append(f"{where}: {quoted(tool.name)} differs from the one in use ({source}).")
            elif flaw := schema_flaw(tool.parameters):
                warnings.append(f"{where}: a provider may refuse the schema of {quoted(tool.name)} ({flaw}).")
    if len(warnings) > _WARNINGS:
        warnings[_WARNINGS:] = [f"There are {len(warnings) - _WARNINGS:,} more warnings about tools."]
    return Toolbox(tuple(tool for tool, _ in tools.values()), tuple(warnings))


def _definitions(path: str, data: bytes, warnings: list[str]) -> Iterator[tuple[str, object]]:
    """Whatever in a file should be one tool, and where it is."""
    if len(data) > limits.YAML_BYTES:
        warnings.append(f"{path} is larger than {limits.size(limits.YAML_BYTES)} and is left out. Split it.")
        return
    text = decode(data)
    if text is None:
        warnings.append(f"{path} is not a text file. Save it as UTF-8.")
        return
    text = with_lf(text)
    suffix = posixpath.splitext(path)[1].lower()
    parts = [(path, text)]
    is_one_array = re.match(r"\s*\[ *\n", text)  # JSON saved under the name of JSON Lines.
    if suffix in (".jsonl", ".ndjson") and not is_one_array:
        parts = [(f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    for where, part in parts:
        try:
            documents = read_yaml(part, where, typed=True) if suffix in (".yaml", ".yml") else _json(part, where)
        except PawlError as error:
            warnings.append(str(error))
            continue
        listed = [definition for document in documents for definition in _listed(document)]
        for number, definition in enumerate(listed, 1):
            yield (f"{where}, tool {number}" if len(listed) > 1 else where), definition


def _json(text: str, where: str) -> list[object]:
    try:
        return [json.loads(text)] if text.strip() else []
    except json.JSONDecodeError as error:
        line = f", line {error.lineno}" if "\n" in text else ""
        raise Invalid(f"{where}{line}: not valid JSON ({error.msg}, column {error.colno}).") from None
    except (RecursionError, ValueError):
        raise Invalid(f"{where}: the JSON is nested too deeply or holds too long a number.") from None


def _listed(document: object) -> list[object]:
    """A registry is a list of tools, or maps names to them; it may stand under `tools` or `functions`."""
    if isinstance(document, dict):
        if key := next((key for key in ("tools", "functions") if key in document), None):
            document = document[key] or []
        elif _TOOL_KEYS & document.keys() or not all(isinstance(v, dict) for v in document.values()):
            return [document]
    if isinstance(document, dict):
        return [
            {"name": name, **(value if isinstance(value, dict) else {"description": value})}
            for name, value in document.items()
        ]
    if isinstance(document, list):
        return [{"name": item} if isinstance(item, str) else item for item in document]
    return [document]


def _tool(definition: object) -> ToolSpec:
    if not isinstance(definition, dict):
        raise Invalid("this is not a tool. Give a name, a description and parameters.")
    for key in ("schema", "function"):
        inner = definition.get(key)
        if isinstance(inner, dict) and not is_schema(inner):
            definition = {**definition, key: None, **inner}
    name, description = definition.get("name"), definition.get("description")
    if not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise Invalid("a tool has no name, or one that is not a line of text. Add `name`.")
    if not isinstance(description, str | None):
        raise Invalid(f"the description of {quoted(name)} is not text. Put it in quotes.")
    declared: object = next((definition[key] for key in _SCHEMA_KEYS if definition.get(key)), {})
    try:
        schema = to_schema(declared, definition.get("required"))
    except ValueError as error:
        raise Invalid(f"{quoted(name)} is left out ({error}). Give its parameters as JSON Schema.") from None
    return ToolSpec(name.strip(), _UNSTORABLE.sub("", description or "").strip(), schema)
