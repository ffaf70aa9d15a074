"""Users' regular expressions, compiled and run within bounds."""

import math

import regex

from workspaces.errors import Invalid

MATCH_SECONDS = 1.0
PATTERN_LENGTH = 1_000
PATTERN_REPEATS = 100_000


class TooSlow(Invalid):
    pass


def check(pattern: str) -> str:
    """Return the pattern, or raise ValueError with a predicate that says what is wrong with it."""
    if len(pattern) > PATTERN_LENGTH or _repeats(pattern) > PATTERN_REPEATS:
        raise ValueError("is too long or repeats too often; use a simpler pattern")
    try:
        regex.compile(pattern)
    except Exception as error:  # Besides its own error, regex raises several built-in ones.
        raise ValueError(f"is not a regular expression ({error}); escape signs such as ( and [") from None
    return pattern


def matches(pattern: str, text: str, *, whole: bool = False) -> bool:
    find = regex.fullmatch if whole else regex.search
    try:
        return find(pattern, text, timeout=MATCH_SECONDS) is not None
    except (TimeoutError, MemoryError):
        raise TooSlow(f"The pattern {pattern[:120]!r} is too slow on this text. Use a simpler one.") from None


def _repeats(pattern: str) -> int:
    """A bound on how far `regex` unrolls counted repeats when it compiles, which no time-out covers."""
    counts = regex.findall(r"(\)?)\{(\d+)", "".join(pattern.split()))
    of_groups = math.prod(max(int(count), 1) for group, count in counts if group)
    return of_groups * max([1, *(int(count) for group, count in counts if not group)])
