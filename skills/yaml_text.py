"""Reading YAML that users and agents wrote: bounded, free of YAML 1.1's surprises, with clear errors."""

import re
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import yaml

from workspaces import limits
from workspaces.errors import Invalid, TooLarge
from workspaces.text import quoted

if TYPE_CHECKING or not yaml.__with_libyaml__:
    from yaml import SafeLoader
else:
    from yaml import CSafeLoader as SafeLoader

_TAG = "tag:yaml.org,2002:"
# Aliases may repeat a document's parts, up to this many characters in all.
_EXPANDED_SIZE = 4 * limits.YAML_BYTES
_TOO_DEEP = f"nested more than {limits.JSON_DEPTH} levels deep. Flatten it."
_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


class _TextLoader(SafeLoader):
    """Leaves every scalar but null as text: `no`, `1.10` and `2024-01-01` mean what they spell."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # Not the inherited table.


class _JsonLoader(SafeLoader):
    """Knows the scalars that JSON knows."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


for _loader in (_TextLoader, _JsonLoader):
    _loader.add_implicit_resolver(_TAG + "null", re.compile(r"(~|null|Null|NULL|)\Z"), None)
    _loader.add_implicit_resolver(_TAG + "merge", re.compile(r"<<\Z"), None)
for _kind, _pattern in (
    ("bool", r"true|True|TRUE|false|False|FALSE"),
    ("int", r"[-+]?(0|[1-9][0-9]*)"),
    ("float", r"[-+]?(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]+)?(?<=[0-9.])"),
):
    _JsonLoader.add_implicit_resolver(_TAG + _kind, re.compile(rf"({_pattern})\Z"), None)


def read_yaml(text: str, source: str, *, typed: bool = False) -> list[Any]:
    """The documents that are not empty. Scalars are text, or with `typed` also numbers and booleans."""
    if len(text.encode(errors="replace")) > limits.YAML_BYTES:
        raise TooLarge(f"{source} is larger than {limits.size(limits.YAML_BYTES)} of YAML. Shorten it.")
    try:
        _check_shape(text, source)
        for root in yaml.compose_all(text, _TextLoader):
            _check_keys(root, source)
        documents = list(yaml.load_all(text, _JsonLoader if typed else _TextLoader))
    except yaml.MarkedYAMLError as error:
        raise Invalid(_explain(error, text, source)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        raise Invalid(f"{source}, line {line}: remove the character U+{error.character:04X}.") from None
    except (ValueError, LookupError, AttributeError, RecursionError) as error:
        # PyYAML lets these through for a value that does not fit its explicit tag, such as `!!int x`.
        raise Invalid(f"{source} has a value that YAML cannot read ({error}). Put it in quotes.") from None
    return [document for document in documents if document is not None]


def line_of(text: str, keys: Sequence[Hashable]) -> int:
    """The line of the value that the keys and indexes lead to, in a text that `read_yaml` accepted."""
    roots = (root for root in yaml.compose_all(text, _TextLoader) if isinstance(root, yaml.MappingNode))
    node: Any = next(roots, None)
    line = 0
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            name, node = next((pair for pair in node.value if pair[0].value == key), (None, None))
            line = name.start_mark.line if name else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
    return line + 1


def _check_shape(text: str, source: str) -> None:
    """Measures depth and expanded size from the parser's events, before anything recurses or is built."""
    size = 0
    opened: list[tuple[str | None, int]] = []
    depths = [0]
    anchors: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(text, _TextLoader):
        where = f"{source}, line {event.start_mark.line + 1}" if event.start_mark else source
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            depths.append(0)
            anchors[event.anchor] = (_EXPANDED_SIZE, 0)  # An alias inside its own anchor has no end.
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            depth = depths.pop() + 1
            anchors[anchor] = (size - start, depth)
        elif isinstance(event, yaml.ScalarEvent):
            if _UNSTORABLE.search(event.value):
                raise Invalid(f"{where}: an escape gives a NUL or half a character. Remove it.")
            anchors[event.anchor] = (len(event.value) + 1, 0)
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            repeated, depth = anchors.get(event.anchor, (0, 0))
            size += repeated
        depths[-1] = max(depths[-1], depth)
        if len(opened) + depth > limits.JSON_DEPTH:
            raise Invalid(f"{where}: {_TOO_DEEP}")
        if size > _EXPANDED_SIZE:
            raise Invalid(f"{where}: aliases (*name) expand to too much data. Write the values out.")


def _check_keys(root: yaml.Node, source: str) -> None:
    """Refuses a repeated key, of which PyYAML would silently keep the last."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
            continue
        lines: dict[str, int] = {}
        for key, value in node.value:
            pending.append(value)
            if isinstance(key, yaml.ScalarNode):
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise Invalid(
                        f"{source}, line {line}: the key {quoted(key.value)} is already set on line "
                        f"{lines[key.value]}. Keep one of them."
                    )
                lines[key.value] = line


def _explain(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    mark = error.problem_mark or error.context_mark
    number = mark.line if mark else 0
    line = "".join(text.splitlines()[number : number + 1])
    if "nesting depth" in str(error.problem):  # Newer parsers have a limit of their own, and look ahead.
        return f"{source}, line {number + 1}: {_TOO_DEEP}"
    if re.match(r" *\t", line):
        fix = "Indent with spaces, not tabs."
    elif line.startswith("```"):
        fix = "Remove the Markdown fence."
    elif pasted := re.search(r"(^ *|[:-])\xa0", text, re.MULTILINE):
        at = text.count("\n", 0, pasted.end()) + 1
        fix = f"Replace the no-break space on line {at} with a plain one."
    else:
        fix = "Check the indentation, and quote a value that holds ': ' or starts with a sign such as * or [."
    return f"{source}, line {number + 1}: not valid YAML ({error.problem}). {fix}"
