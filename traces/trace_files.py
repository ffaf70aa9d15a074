"""Reading files of traces, in whichever known format their content shows them to be, without holding one whole."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import IO, Any

from traces.formats import (
    atif,
    claude_code,
    hermes,
    json_values,
    langfuse,
    openai,
    openclaw,
    packing,
    protobuf,
    spans,
    weaving,
)
from traces.formats.loose import Json, mapping, word
from traces.formats.recordings import Recording
from traces.formats.spool import SPANS, Spool
from traces.formats.steps import Step
from workspaces import limits
from workspaces.errors import Invalid, PawlError
from workspaces.text import parse_json

KNOWN = (
    'Pawl reads OpenAI (an object with "messages"), OpenTelemetry GenAI, OpenInference, Langfuse, ATIF, '
    "Claude Code, Hermes and OpenClaw"
)
_UNKNOWN = f"not a known format. {KNOWN}"
_WHOLE = (atif, hermes, openai)
"""Formats in which one value is one trace. The first that recognises a value reads it."""
_LOGS = {"claude-code": claude_code.read, "openclaw": openclaw.read}


@dataclass(frozen=True)
class Row:
    """One trace of a file, or the reason why what stands on its line is none."""

    line: int
    recording: Recording | None = None
    problem: str = ""


def read(stream: IO[bytes], progress: Callable[[float], None] = lambda share: None) -> Iterator[Row]:
    """Traces that take many lines or spans come last. `progress` is often told what share of the work is done."""
    size = max(stream.seek(0, io.SEEK_END), 1)
    stream.seek(0)
    with closing(Spool()) as spool:
        sorter = _Sorter(spool)
        for line, value in _values(stream):
            yield from sorter.take(line, value)
            progress(stream.tell() / size / (2 if spool.count else 1))
        for done, _ in enumerate(spool.link()):
            progress(0.5 + 0.1 * done / spool.count)
        yield from _assembled(spool, lambda share: progress(0.6 + 0.4 * share))


def recording_of(value: object) -> Recording:
    """A trace in one of the formats that keep it in one value."""
    for format in _WHOLE:
        if isinstance(value, dict) and format.recognises(value):
            return format.read(value)
    raise Invalid(_UNKNOWN)


def _values(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each value with its line, or in its place the error that it gave."""
    gzipped = stream.read(2) == packing.MAGIC
    stream.seek(0)
    unpacked = packing.opened(stream, gzipped=gzipped, limit=limits.UNPACKED_BYTES)
    head = unpacked.peek()
    if head.startswith((b"PK\x03\x04", packing.MAGIC)) or head[257:263] in (b"ustar\0", b"ustar "):
        raise Invalid(f"it is an archive or a workbook. {KNOWN}")
    try:
        if protobuf.recognises(head):
            yield from ((0, span) for span in protobuf.read(unpacked, framed=not head.startswith(b"\n")))
            return
        for line, text in json_values.read(unpacked, head):
            try:
                yield line, parse_json(text) if isinstance(text, str) else text
            except Invalid as error:
                yield line, error
    except PawlError as error:
        yield 0, error


class _Sorter:
    """Reads the values that are whole traces, and puts aside those that are pieces of one."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._log = self._session = self._last_entry = ""
        self._unknown_line = -1

    def take(self, line: int, value: Any) -> Iterator[Row]:
        if isinstance(value, PawlError):
            yield Row(line, problem=str(value))
        elif isinstance(value, dict) and any(format.recognises(value) for format in _WHOLE):
            yield _row(line, lambda: recording_of(value))
        elif isinstance(value, dict) and self._put_aside(line, value):
            return
        elif (wrapped := json_values.unwrapped(value)) is not None:
            for item in wrapped:
                yield from self.take(line, item)
        elif line != self._unknown_line:
            self._unknown_line = line
            yield Row(line, problem=_UNKNOWN)

    def _put_aside(self, line: int, value: Json) -> bool:
        if spans.recognises(value) or langfuse.recognises(value):
            for step in langfuse.read(value) if langfuse.recognises(value) else [weaving.step_of(value)]:
                self._spool.add(SPANS, step.trace, line, step.as_json())
            return True
        if openclaw.recognises(value):
            is_new = openclaw.is_header(value) or self._log != "openclaw"
            self._log, self._session = "openclaw", word(value, "id") if is_new else self._session
        elif claude_code.recognises(value):
            if not (claude_code.session_of(value) or "message" in value):
                return True
            # A resumed session has a new id, but follows on from the old one's last line.
            goes_on = self._last_entry and word(value, "parentUuid") == self._last_entry
            self._log, self._session = "claude-code", self._session if goes_on else claude_code.session_of(value)
            self._last_entry = word(value, "uuid") or self._last_entry
        elif not (self._log and word(value, "type")) or "role" in mapping(value.get("message")):
            return False  # Each release of these agents logs new kinds of line, but a turn must not pass unseen.
        self._spool.add(self._log, self._session, line, value)
        return True


def _assembled(spool: Spool, progress: Callable[[float], None]) -> Iterator[Row]:
    done, silent, spoke = 0, None, False
    for format, line, bundles in spool.conversations():
        try:
            pieces = spool.pieces(bundles)
            if format != SPANS:
                yield Row(line, _LOGS[format](pieces))
            elif conversations := weaving.weave(map(Step.from_json, pieces)):
                spoke = True
                yield from (_row(line, woven.recording) for woven in conversations)
            else:
                silent = silent or Row(line, problem=f"{weaving.NO_CONTENT}. {KNOWN}")
        except PawlError as error:
            yield Row(line, problem=str(error))
        done += len(bundles)
        progress(done / spool.count)
    if silent and not spoke:  # Beside an agent's spans, those of a health check are not worth a word.
        yield silent


def _row(line: int, reading: Callable[[], Recording]) -> Row:
    try:
        return Row(line, reading())
    except PawlError as error:
        return Row(line, problem=str(error))
