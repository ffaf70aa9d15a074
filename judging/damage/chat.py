"""A conversation, or an assistant's reply, pasted into instructions. A dialogue given as an example is fine."""

import re
from collections.abc import Iterator

from judging.damage.finding import Damage, damage
from judging.damage.markdown import Line
from judging.damage.revisions import Edit, Revision

LEAST_STAMPED = 3

_ASKERS = "user|human|me|customer"
_ANSWERERS = "assistant|ai|agent|bot|model|claude|chatgpt|gemini"
_TURN = re.compile(
    rf"[>*_\[ ]{{0,6}}(?:[\d:/ T-]{{4,20}}\]? )?(?:(?P<asker>{_ASKERS})|{_ANSWERERS})"
    r"(?: said)?[*_]{0,2}(?::|\](?!\())",
    re.IGNORECASE,
)
_MESSAGE = re.compile(r"""(?:["']role["']: ?["']|<\|im_start\|>|<\|)(?:(?P<asker>user)|assistant)\b""")
_STAMPED = re.compile(r"\[[\d/., T-]{0,14}\d:\d\d(?::\d\d)?(?: ?[AP]M|Z)?\] <?[\w .@-]{1,30}[:>] ")
_REPLY = re.compile(
    r"(?:(?:sure|certainly|of course|absolutely|okay|got it)[!,.] (?:here(?:'s| is| are)|i(?:'ll|'ve| will| have))"
    r"|here(?:'s| is) (?:the|your) (?:updated|revised|corrected|rewritten) "
    r"|i(?:'ve| have) (?:now |just )?(?:updated|revised|rewritten|added|made|fixed) (?:the|your|a|an) "
    r"|you're (?:absolutely )?right[,!.]|(?:i apologi[sz]e|apologies|sorry) for the (?:confusion|mistake|error)"
    r"|let me know if you(?:'d| would)? (?:like|want|need)|as an ai language model)",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"example|sample|e\.g\.|for instance|few-shot|demonstrat|template|format|like (?:this|so)|\bsay\b"
    r"|\b(?:reply|respond|answer|end|close|open|start) with|\b(?:good|bad|wrong|right|avoid|never)\b",
    re.IGNORECASE,
)


def check(file: Revision, edit: Edit) -> Iterator[Damage]:
    if not file.new.is_prose or file.new.is_sample:
        return
    # A section that already held dialogue is meant to.
    dialogues = {line.heading for line in file.old.lines if not line.fenced and _turn(line)}
    lines = [
        line
        for line in edit.written(file)
        if not (line.fenced or line.heading in dialogues or _EXAMPLE.search(f"{line.heading} {line.lead_in}"))
    ]
    turns = [(line.number, turn) for line in lines if (turn := _turn(line))]
    both_sides = len({bool(turn["asker"]) for _, turn in turns}) == 2
    stamped = [line.number for line in lines if _STAMPED.match(line.text)]
    replies = [line.number for line in lines if _REPLY.match(line.text.replace("\u2019", "'"))]
    if both_sides or len(stamped) >= LEAST_STAMPED:
        numbers = [number for number, _ in turns] if both_sides else stamped
        yield damage("chat", file.new.path, numbers[0], numbers[-1], "this looks like a pasted conversation")
    elif replies:
        what = "this reads as an assistant's reply, not as instructions"
        yield damage("chat", file.new.path, replies[0], replies[-1], what)


def _turn(line: Line) -> re.Match[str] | None:
    return _TURN.match(line.text) or (None if "`" in line.text else _MESSAGE.search(line.text))
