"""One passing error turned into a lasting rule, such as never to use a tool because it timed out today."""

import re
from collections.abc import Iterator

from judging.damage.finding import Damage, damage
from judging.damage.markdown import ITEM, Line
from judging.damage.revisions import Edit, Revision

PASSAGE_LINES = 3

# Told as something that happened or is so now, not as something that may happen.
_INCIDENT = re.compile(
    r"\b(?:timed out|(?:got|was|were|been) (?:rate.limited|throttled)"
    r"|(?:is|was|are|were|seems|went) (?:currently )?(?:down|broken|offline|unreachable|not responding)\b"
    r"|(?:was|were|is currently) unavailable|had an outage"
    r"|(?:returned|gave|got|hit|threw|failed with) (?:an? )?(?:HTTP |error )?"
    r"(?:429|50[0234]\b|time.?out|rate.limit|connection (?:refused|reset|error)|network error|ECONN))",
    re.IGNORECASE,
)
_BAN = re.compile(
    r"\b(?:(?:never|do not|don't|no longer) (?:use|call|try|run|query|contact)|stop (?:using|calling)"
    r"|always (?:skip|avoid|bypass)|(?:skip|avoid|disable)\b[^.]{0,60}\b(?:from now on|permanently|entirely))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?:if|when|whenever|unless|until|while|in case|for now|temporarily|deprecated|retired|without"
    r"|more than|broken (?:down|into|up))\b",
    re.IGNORECASE,
)


def check(file: Revision, edit: Edit) -> Iterator[Damage]:
    if not file.new.is_prose or file.new.is_sample:
        return
    was_there = any(_is_overreaction(passage) for passage in _passages(file.removed))
    for passage in () if was_there else _passages(edit.written(file)):
        if _is_overreaction(passage):
            what = "this turns what may be a passing error into a lasting rule"
            yield damage("transient_rule", file.new.path, passage[0].number, passage[-1].number, what)


def _is_overreaction(passage: list[Line]) -> bool:
    text = " ".join(line.text for line in passage).replace("\u2019", "'")
    conditional = _CONDITION.search(f"{passage[0].lead_in} {text}")
    return not conditional and bool(_INCIDENT.search(text) and _BAN.search(text))


def _passages(lines: list[Line]) -> Iterator[list[Line]]:
    """Short runs of adjacent lines. A list item starts a new one; tables and code are left out."""
    passage: list[Line] = []
    for line in lines:
        if line.fenced or line.text.startswith("|"):
            continue
        if passage and (line.number > passage[-1].number + 1 or ITEM.match(line.text) or len(passage) == PASSAGE_LINES):
            yield passage
            passage = []
        passage.append(line)
    if passage:
        yield passage
