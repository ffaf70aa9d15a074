"""Where each line of a Markdown file stands: in a code block or not, and under which words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)")
_HEADING = re.compile(r"#{1,6}\s")
_LABEL = 200
ITEM = re.compile(r"(?:[-*+]|\d{1,3}[.)])\s")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    text: str  # Stripped.
    fenced: bool = False
    heading: str = ""
    lead_in: str = ""  # The line ending in a colon, or the tag, that introduces this list or block.


def outline(texts: Sequence[str]) -> Iterator[Line]:
    """The lines that are neither blank nor a fence."""
    fence = heading = lead_in = ""
    after_gap = introduced = False
    for number, text in enumerate(texts, 1):
        if not text:
            after_gap = True
            continue
        mark = _FENCE.fullmatch(text)
        if mark and (not fence or (mark[1].startswith(fence) and not mark[2])):
            fence = "" if fence else mark[1]
            if not fence or not introduced:
                lead_in = ""
            continue
        if not fence and _HEADING.match(text):
            heading, lead_in = text[:_LABEL], ""
        elif not fence and after_gap and not introduced and not ITEM.match(text):
            lead_in = ""
        yield Line(number, text, bool(fence), heading, lead_in)
        introduced = not fence and (text.rstrip("*_").endswith(":") or text[0] + text[-1] == "<>")
        lead_in, after_gap = text[-_LABEL:] if introduced else lead_in, False
