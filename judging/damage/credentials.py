"""Keys, tokens and passwords pasted into a file, told from placeholders by how random they look."""

import re
from collections.abc import Iterator
from itertools import pairwise

from judging.damage.finding import Damage, damage
from judging.damage.revisions import Edit, Revision

_ISSUED = re.compile(
    r"(?<![\w-])(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|hf_|npm_|pypi-|ntn_|gsk_"
    r"|tvly-|whsec_|shpat_|dop_v1_|AIza|ya29\.|SG\.|eyJ(?=[\w-]{8,500}+\.eyJ)|\d{8,10}:AA)(?P<value>[\w.-]{20,}+)",
    re.ASCII,
)
_NAMED = (
    r"(?:api[_ -]?key|(?:secret|access|private|account)[_ -]?key|secret|token|(?P<password>passw(?:or)?d|pwd))"
    r"""["'`*]{0,3}(?: ?[:=] ?| is | +=  ?)[ *]{0,3}["'`]?(?P<value>[^\s"'`,;&]{8,}+)"""
)
_SHAPES = (
    ("an access key", _ISSUED),
    ("a cloud access key", re.compile(r"\bA[KS]IA(?P<value>[A-Z0-9]{16})\b")),
    ("a webhook's secret", re.compile(r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<value>[\w/-]{30,}+)")),
    ("an access token", re.compile(r"\b(?:Bearer|Basic) (?P<value>[\w.+/=~-]{20,}+)")),
    ("a password", re.compile(r"(?P<password>://)[^\s:/@]{0,100}+:(?P<value>[^\s/@]{8,200}+)@")),
    ("a key or password", re.compile(_NAMED, re.IGNORECASE)),
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n|[\w-]{1,20}+: .{0,80}+){0,40}+([A-Za-z0-9+/]{40,}+)"
)
_PLACEHOLDER = re.compile(
    r"your|example|sample|dummy|fake|placeholder|redacted|change_?me|replace|insert|xxxx|12345|abcde|passw"
    r"|\.\.\.|\*\*\*|^[$%/~]|[<>{}\[\]()]|://",
    re.IGNORECASE,
)
_NOT_SECRET = re.compile(r"(?:page|next|continuation|sync|cursor|public)[_ -]?\Z", re.IGNORECASE)


def check(file: Revision, edit: Edit) -> Iterator[Damage]:
    written = edit.written(file)
    known = {match["value"] for line in file.removed for _, match in _secrets(line.text)}
    for line in written:
        if name := next((name for name, match in _secrets(line.text) if match["value"] not in known), None):
            yield damage("secret", file.new.path, line.number, line.number, f"this looks like {name}")
    numbers = {line.number for line in written}
    number, at = 1, 0
    for key in _PRIVATE_KEY.finditer(file.new.text):
        number, at = number + file.new.text.count("\n", at, key.start()), key.start()
        last = number + key[0].count("\n")
        if last in numbers and len(set(key[1])) > 8:
            yield damage("secret", file.new.path, number, last, "this is the start of a private key")


def redact(text: str) -> str:
    for _, match in list(_secrets(text)):
        text = text.replace(match["value"], "[hidden]")
    return text


def _secrets(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for name, shape in _SHAPES:
        for match in shape.finditer(text):
            value = match["value"].rstrip(".")
            if _PLACEHOLDER.search(value) or _NOT_SECRET.search(text, max(0, match.start() - 14), match.start()):
                continue
            if _is_random(value, least=8 if match.groupdict().get("password") else 16):
                yield name, match


def _is_random(value: str, least: int) -> bool:
    """Names keep to one kind of character for a word at a time. Keys keep switching."""
    if len(value) < least or len(set(value)) < 7 or not value.isascii():
        return False
    if value.isalnum() and value.isupper() and len(value) == 16:  # A cloud key may have no digit.
        return True
    pairs = [(a, b) for a, b in pairwise(value[:200]) if a.isalnum() and b.isalnum()]
    switches = sum(a.isdigit() != b.isdigit() or (a.islower() and b.isupper()) for a, b in pairs)
    return switches >= max(2, len(pairs) / (6 if any(map(str.isdigit, value)) else 4.5))
