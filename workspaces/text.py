"""Making outside text and JSON safe to store and fit to show, whatever bytes they came as."""

import json
import re
from typing import Any

from workspaces import limits
from workspaces.errors import Invalid

_SURROGATE = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replace the halves of surrogate pairs that a cut-off JSON escape leaves, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def storable(text: str) -> str:
    """Text fit for a text column: PostgreSQL also refuses NUL."""
    return encodable(text).replace("\0", "\ufffd")


def one_line(text: str, width: int) -> str:
    line = " ".join(storable(text[: width * 20]).split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def quoted(text: str) -> str:
    """A user's text as an error message shows it: short, and with nothing unprintable."""
    return repr(text if len(text) <= 120 else f"{text[:117]}...")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def parse_json(text: str | bytes) -> Any:
    """Parse JSON of bounded depth. NaN and the infinities, which Python writes and JSON lacks, become null."""
    try:
        value = json.loads(text, parse_constant=lambda _: None, parse_float=_finite)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise Invalid(f"not valid JSON: {error.msg.removesuffix(' at')} at {place}") from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Invalid(f"not valid JSON: {error}") from None
    _check_depth(value)
    return value


def _finite(text: str) -> float | None:
    number = float(text)
    return None if abs(number) == float("inf") else number


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise _too_deep()


def _too_deep() -> Invalid:
    return Invalid(f"JSON nested deeper than {limits.JSON_DEPTH} levels")
