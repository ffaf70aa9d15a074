"""Reading trace files: JSON or JSON Lines of {"messages": [...]}, as people really save them."""

import codecs
import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any

from runtime import openai_form
from runtime.chat import Message, ToolSpec
from traces.matchers import canonical
from workspaces import limits
from workspaces.errors import Invalid, PawlError, TooLarge
from workspaces.text import parse_json

_EXPORTED = {"id", "source", "golden", "simulated", "metadata"}
_LINES_SNIFFED = 20
_FAULTS_IN_A_DOCUMENT = 100  # The json module counts lines from the top for each, so they are not free.
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
_OPENING = re.compile(r"\{|\[\s*(\{|\]|$)")  # Not the "[INFO]" of a log line.
_WHOLE_TRACE = re.compile(r'\{(?=.*"\s*messages\s*")', re.IGNORECASE)
_FENCE = re.compile(r"```\w*")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Recording:
    """A trace before it is stored."""

    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        whole = [openai_form.write_messages(self.messages), openai_form.write_tools(self.tools), self.metadata]
        return hashlib.sha256(canonical(whole).encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Row:
    """One trace of a file, or the reason why what stands on its line is none."""

    line: int
    recording: Recording | None = None
    problem: str = ""


def read(stream: IO[bytes]) -> Iterator[Row]:
    """JSON Lines is read a line at a time; any other JSON is held whole, as text."""
    lines = map(_unfenced, map(_repaired, _decoded(stream)))
    head = list(islice(lines, _LINES_SNIFFED))
    everything = chain(head, lines)
    for line, text in _lines(everything) if _is_json_lines(head) else _document("".join(everything)):
        try:
            if isinstance(text, PawlError):
                raise text
            if len(text) > limits.TRACE_BYTES:
                raise TooLarge(f"larger than {limits.size(limits.TRACE_BYTES)}, the limit for a trace")
            yield Row(line, recording_of(parse_json(text)))
        except PawlError as error:
            yield Row(line, problem=str(error))


def recording_of(value: object) -> Recording:
    keys = {key.strip().lower(): key for key in value} if isinstance(value, dict) else {}
    if not isinstance(value, dict) or "messages" not in keys:
        raise Invalid('a trace must be an object with "messages", in OpenAI form; Pawl reads no other format')
    rest = dict(value)
    items = rest.pop(keys["messages"])
    if isinstance(items, list) and len(items) > limits.TRACE_MESSAGES:
        raise TooLarge(f"more than {limits.TRACE_MESSAGES:,} messages, the limit for a trace")
    messages = openai_form.read_messages(items)
    if not messages:
        raise Invalid('"messages" is empty')
    try:
        tools = openai_form.read_tools(rest["tools"])
        del rest["tools"]
    except (KeyError, Invalid):
        tools = ()  # Then "tools" is just another key, and stays in the metadata.
    if rest.keys() >= _EXPORTED and isinstance(rest["metadata"], dict):
        # Pawl's own export. Its numbers and dates are no part of the trace, and would hide a duplicate.
        rest = rest["metadata"] | ({"simulated": True} if rest["simulated"] is True else {})
    return Recording(messages, tools, rest)


def _decoded(stream: IO[bytes]) -> IO[str]:
    start = stream.read(4)
    stream.seek(0)
    if start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise Invalid("it is an archive or a workbook. Pawl reads traces as JSON or JSON Lines")
    encoding = json.detect_encoding(start)
    errors = "surrogateescape" if codecs.lookup(encoding).name.startswith("utf-8") else "replace"
    return io.TextIOWrapper(stream, encoding, errors)


def _repaired(line: str) -> str:
    """A line that is not UTF-8 was most likely saved by Windows."""
    if line.isascii() or not _UNDECODED.search(line):
        return line
    return line.encode(errors="surrogateescape").decode("cp1252", errors="replace")


def _unfenced(line: str) -> str:
    """Traces copied from a chat or a wiki come in a Markdown fence."""
    return "\n" if _FENCE.fullmatch(line.rstrip()) else line


def _is_json_lines(head: list[str]) -> bool:
    """Whatever stands above the JSON, such as a title or a comment, has no say."""
    opening = next((text for line in head if _OPENING.match(text := line.strip())), None)
    if opening is None:
        return True
    return opening[0] == "{" and any(_WHOLE_TRACE.match(line) and line.rstrip()[-1] == "}" for line in head)


def _lines(lines: Iterable[str]) -> Iterator[tuple[int, str | PawlError]]:
    for number, line in enumerate(lines, start=1):
        if text := line.lstrip("\ufeff").strip():  # Files joined with cat have a mark at each seam.
            yield number, text.removesuffix(",")


def _document(text: str) -> Iterator[tuple[int, str | PawlError]]:
    """The values of an array, or one or more laid out over many lines, each with its first line."""
    decoder = json.JSONDecoder()
    line, counted, end, faults = 1, 0, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            end = decoder.raw_decode(text, start)[1]
            yield line, text[start:end]
        except (ValueError, RecursionError) as error:
            faults += 1
            cause = error if isinstance(error, ValueError) else "it is nested too deep"
            end = -1 if faults >= _FAULTS_IN_A_DOCUMENT else _after_fault(text, start)
            yield (line, Invalid(f"not valid JSON: {cause}" + ("; nothing after it was read" if end < 0 else "")))
            if end < 0:
                return


def _after_fault(text: str, start: int) -> int:
    """Where reading can go on after the broken value at `start`, or -1."""
    if text[start] != "{":  # A stray line, which takes nothing else with it.
        return text.find("\n", start)
    # The next value starts where a line is indented as this one's was.
    indent = text[text.rfind("\n", 0, start) + 1 : start]
    return -1 if indent.strip() else text.find(f"\n{indent}{{", start)
