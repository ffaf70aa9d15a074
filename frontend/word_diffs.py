"""Which words differ between two texts, and a diff's lines with those words marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from itertools import groupby

from django.utils.safestring import SafeString

from skills.diffs import Line

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[^\S\n]+|.", re.DOTALL)
_LONGEST = 100_000  # Characters. Longer texts are shown unmarked.
_LEAST_KEPT = 0.3  # Of a text that is nearly all new, marks would only be noise.
_MOST_TOKENS = 300  # On each side, since the matcher's time can grow as their cube.


@dataclass
class Marker:
    """Marks many pairs of texts. Once its effort is spent, it marks all between the first and last difference."""

    effort: int = 1_000_000

    def mark(self, old: str, new: str) -> tuple[SafeString, SafeString]:
        """The two as HTML, with <del> and <ins> around what differs. No tag spans a line break."""
        plain = SafeString(escape(old)), SafeString(escape(new))
        if not (old and new) or len(old) + len(new) > _LONGEST:
            return plain
        a, b = _TOKEN.findall(old), _TOKEN.findall(new)
        runs = list(self._common_runs(a, b))
        kept = sum(len("".join(a[start : start + size])) for start, _, size in runs)
        if kept < _LEAST_KEPT * min(len(old), len(new)):
            return plain
        return _marked(a, [(i, size) for i, _, size in runs], "del"), _marked(b, [(j, n) for _, j, n in runs], "ins")

    def _common_runs(self, a: list[str], b: list[str]) -> Iterator[tuple[int, int, int]]:
        head = _shared_start(a, b)
        tail = _shared_start(a[head:][::-1], b[head:][::-1])
        rest_a, rest_b = a[head : len(a) - tail], b[head : len(b) - tail]
        yield 0, 0, head
        work = len(rest_a) * len(rest_b)
        if 1 < work <= min(self.effort, _MOST_TOKENS**2):
            self.effort -= work + 100
            for i, j, size in SequenceMatcher(None, rest_a, rest_b).get_matching_blocks():
                if "".join(rest_a[i : i + size]).strip():  # A space alone does not part two changes.
                    yield head + i, head + j, size
        yield len(a) - tail, len(b) - tail, tail

    def lines(self, hunk: Sequence[Line]) -> Iterator[tuple[Line, str]]:
        """Each line with its HTML. Lines that were replaced are compared with those that replaced them."""
        for is_context, group in groupby(hunk, lambda line: line.kind == "context"):
            lines = list(group)
            if is_context:
                yield from ((line, escape(line.text)) for line in lines)
                continue
            old, new = ([line for line in lines if line.kind == kind] for kind in ("removed", "added"))
            before, after = ([line.text for line in side] for side in (old, new))
            if len(old) != len(new):  # A paragraph may have been wrapped anew.
                before, after = ["\n".join(before)], ["\n".join(after)]
            marked = list(map(self.mark, before, after))
            for side, kept in enumerate((old, new)):
                yield from zip(kept, (row for pair in marked for row in pair[side].split("\n")), strict=False)


def _shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    return next((index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _marked(tokens: Sequence[str], kept: Sequence[tuple[int, int]], tag: str) -> SafeString:
    parts, done = [], 0
    for start, size in kept:
        changed = escape("".join(tokens[done:start])).split("\n")
        parts.append("\n".join(row and f"<{tag}>{row}</{tag}>" for row in changed))
        done = start + size
        parts.append(escape("".join(tokens[start:done])))
    return SafeString("".join(parts))
