"""Recognising keys, tokens and passwords, and telling them from placeholders by how random they look."""

import re
from collections.abc import Iterator
from itertools import pairwise

_ISSUED = re.compile(
    r"(?:(?<![\w-])|(?<=%[23][0-9A-F]))(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-"
    r"|hf_|npm_|pypi-|ntn_|gsk_|xai-|pplx-|tvly-|whsec_|shpat_|dop_v1_|pawl_(?=[\w-]{43})|AIza|ya29\.|SG\."
    r"|eyJ(?=[\w-]{8,500}+\.eyJ)|\d{8,10}:AA)(?P<value>[\w.-]{20,}+)",
    re.ASCII,
)
_ISSUERS = (
    "sk-", "k_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "hf_", "npm_",
    "pypi-", "ntn_", "gsk_", "tvly-", "whsec_", "shpat_", "dop_v1_", "aiza", "ya29.", "sg.", "eyj", ":aa",
    "k_test_", "xai-", "pplx-", "pawl_",
)  # fmt: skip
_NAMED = (
    r"(?:api[_ -]?key|(?:secret|access|private|account)[_ -]?key|[?&]key|secret|token|(?P<password>passw(?:or)?d|pwd))"
    r"""[\\"'`*]{0,3}(?: ?[:=] ?| is | +=  ?)[ *]{0,3}\\?["'`]?(?P<value>[^\s"'`,;&\\]{8,}+)"""
)
# Each with words of which a match must hold one, in lower case. Looking for those is many times faster.
_SHAPES = (
    ("an access key", _ISSUED, _ISSUERS),
    ("a cloud access key", re.compile(r"\bA[KS]IA(?P<value>[A-Z0-9]{16})\b"), ("akia", "asia")),
    (
        "a webhook's secret",
        re.compile(r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<value>[\w/-]{30,}+)"),
        ("hooks",),
    ),
    (
        "an access token",
        re.compile(r"(?:\b(?:[Bb]earer|Basic|Token)|--token|--api-key) (?P<value>[\w.+/=~-]{20,}+)"),
        ("bearer ", "basic ", "token ", "--api-key "),
    ),
    ("a password", re.compile(r"(?P<password>://)[^\s:/@]{0,100}+:(?P<value>[^\s/@]{8,200}+)@"), ("://",)),
    ("a key or password", re.compile(_NAMED, re.IGNORECASE), ("key", "secret", "token", "passw", "pwd")),
)
_ANY_WORD = re.compile("|".join(re.escape(word) for _, _, words in _SHAPES for word in words))
_SHORT = 100
"""Most text is a name or a figure. Up to this length, one search for all the words is faster than one for each."""
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?>(?:\s|\\n|[\w-]{1,20}+: .{0,80}+){0,40})([A-Za-z0-9+/]{40,}+)"
)
_PLACEHOLDER = re.compile(
    r"your|example|sample|dummy|fake|placeholder|redacted|change_?me|replace|insert|xxxx|12345|abcde|passw",
    re.IGNORECASE,
)
_CODE = re.compile(r"\.\.\.|\*\*\*|^[$%/~]|[<>{}\[\]()]|://")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{14}")
_NOT_SECRET = re.compile(r"(?:page|next|continuation|sync|cursor|public)[_ -]?\Z", re.IGNORECASE)


def find(text: str, *, doubtful: bool = False) -> Iterator[tuple[str, re.Match[str]]]:
    """What each credential looks like, and its match, in which the group `value` is the secret part.

    `doubtful` adds those that may be placeholders, for a caller to whom a miss costs more than a false alarm.
    """
    lowered = text.lower()
    if len(lowered) < _SHORT and not _ANY_WORD.search(lowered):
        return
    for name, shape, words in _SHAPES:
        for match in shape.finditer(text) if any(map(lowered.__contains__, words)) else ():
            value = match["value"].rstrip(".")
            if _CODE.search(value) or _NOT_SECRET.search(text, max(0, match.start() - 14), match.start()):
                continue
            is_password = bool(match.groupdict().get("password"))
            is_random = _is_random(value, least=8 if is_password else 16)
            if doubtful:
                is_whole = is_password or bool(_UNBROKEN.search(value))
                is_telling = name.endswith("access key") or any(map(str.isdigit, value))
                if is_random or (is_whole and is_telling):
                    yield name, match
            elif is_random and not _PLACEHOLDER.search(value):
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
