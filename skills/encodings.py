"""Text as editors save it: which encoding and line endings a file has, and how to keep them."""

import codecs
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
    (codecs.BOM_UTF8, "UTF-8"),
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_LINE_END = re.compile(r"(\r\n|\r|\n)")


@dataclass(frozen=True)
class Encoding:
    codec: str = "UTF-8"
    mark: bytes = b""

    def __str__(self) -> str:
        return f"{self.codec} with a byte-order mark" if self.mark else self.codec

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec)


def detect(data: bytes) -> tuple[str, Encoding] | None:
    """The text of a file and its encoding, or None if the file is binary."""
    for encoding in _candidates(data):
        try:
            text = data[len(encoding.mark) :].decode(encoding.codec)
        except UnicodeDecodeError:
            continue
        # Almost any bytes decode under a guessed encoding, so a guess must also look like text.
        guessed = not encoding.mark and encoding.codec != "UTF-8"
        if "\0" not in text and not (guessed and _CONTROLS.search(text)):
            return text, encoding
    return None


def _candidates(data: bytes) -> list[Encoding]:
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return [Encoding(codec, mark)]
    if b"\0" not in data:
        return [Encoding(), Encoding("Windows-1252")]
    # UTF-16 with no mark gives itself away in Latin text, where every other byte is zero.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if len(data) >= 8 and max(even, odd) > 0.4 * len(data):
        return [Encoding("UTF-16-LE" if odd > even else "UTF-16-BE")]
    return []


def decode(data: bytes) -> str | None:
    """The text of a file, less its byte-order mark, with line endings as they are. None if binary."""
    found = detect(data)
    return found[0] if found else None


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_endings(text: str) -> list[str]:
    """The line endings that a text uses, commonest first."""
    pairs = text.count("\r\n")
    counts = Counter({"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs})
    return [ending for ending, count in counts.most_common() if count]


def encode_like(text: str, original: bytes | None) -> bytes:
    """Encodes edited text with the original's encoding, byte-order mark and line endings.

    A new file, or text that the original's encoding cannot hold, becomes UTF-8.
    """
    before, encoding = (original and detect(original)) or ("", Encoding())
    text = _end_lines_like(with_lf(text), before)
    try:
        data = encoding.encode(text)
        if decode(data) == text:
            return data
    except UnicodeEncodeError:
        pass
    return text.encode(errors="replace")


def _end_lines_like(text: str, before: str) -> str:
    endings = line_endings(before) or ["\n"]
    if len(endings) > 1:
        # In a file of mixed endings each line keeps its own, or every save would touch them all.
        known: defaultdict[str, deque[str]] = defaultdict(deque)
        pieces = _LINE_END.split(before)
        for line, ending in zip(pieces[0::2], pieces[1::2], strict=False):
            known[line].append(ending)
        *lines, last = text.split("\n")
        mixed = "".join(line + (known[line].popleft() if known[line] else endings[0]) for line in lines)
        if with_lf(mixed + last) == text:  # A CR before an empty line's LF would join the two lines.
            return mixed + last
    return text.replace("\n", endings[0])
