"""Content that an edit lost: a file deleted, cut short or overwritten with something else."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from judging.damage.finding import Damage, damage
from judging.damage.front_matter import body_start
from judging.damage.markdown import Line
from judging.damage.revisions import Edit, Revision, Text
from judging.damage.wording import PHRASE, phrases, share_within, terms, words

LEAST_WORDS = 50  # Below this, losing a large share is an ordinary edit to a small file.
LOST_SHARE = 0.5
STRETCH_SHARE = 0.33  # Lower, as a deliberate trim touches many places and an accident takes one stretch.
OVERWRITTEN_BELOW = 0.25  # The share of the old wording left, under which the file is a new document.
TOPIC_TERMS = 15
TOPIC_SHARE = 0.5

_ELISION = re.compile(
    r"\W{0,12}(?:(?:the )?(?:rest|remainder|remaining|existing|previous|original|other)\b.{0,50}"
    r"\b(?:unchanged|omitted|the same|as before|as is|goes here|continues)"
    r"|(?:content |output |file )?truncated\b.{0,40}|same as before|existing (?:code|content))\W{0,12}",
    re.IGNORECASE,
)
_PLAN_TITLE = re.compile(r"#.{0,80}\b(?:plan|to-?do|proposal|proposed changes|next steps)\b", re.IGNORECASE)


def check(file: Revision, edit: Edit) -> Iterator[Damage]:
    if not file.removed:
        return
    old, new = _body(file.old), _body(file.new)
    before = [(word, line.number) for line in old for word in words(line.text)]
    after = [word for line in new for word in words(line.text)]
    lost, moved = _lost_words([word for word, _ in before], after, file, edit)
    lines = [number for (_, number), gone in zip(before, lost, strict=True) if gone]
    if not lines:
        return
    # New words make up for lost ones, or every rewording would count as a loss.
    net = len(before) - moved - len(after)
    stretch = max(len(list(run)) for gone, run in groupby(lost) if gone)
    what = ""
    if not after and (file.old.is_skill or file.old.path.lower() == "prompts/system.md"):
        if len(lines) >= LOST_SHARE * len(before):
            what = f"the {'skill' if file.old.is_skill else 'prompt'} was {_fate(file)}"
    elif net > 0 and any(_ELISION.fullmatch(line.text) for line in edit.written(file)):
        what = "content was replaced by a note that it was left out"
    elif net >= LEAST_WORDS and (net >= LOST_SHARE * len(before) or min(net, stretch) >= STRETCH_SHARE * len(before)):
        what = f"{net / len(before):.0%} of the file was lost" if after else f"the file was {_fate(file)}"
    elif file.old.is_prose and len(lines) >= max(LEAST_WORDS, (1 - OVERWRITTEN_BELOW) * len(before)):
        what = _overwritten(old, new, file, edit)
    if what:
        yield damage("loss", file.old.path, lines[0], lines[-1], what, side="old")


def _fate(file: Revision) -> str:
    return "emptied" if file.new.exists else "deleted"


def _body(text: Text) -> list[Line]:
    start = body_start(text.text) if text.is_skill else 1
    return [line for line in text.lines if line.number >= start]


def _lost_words(before: list[str], after: list[str], file: Revision, edit: Edit) -> tuple[list[bool], int]:
    """For each old word, whether it is gone; and how many went to another file."""
    if len(before) < PHRASE:
        return [word not in after for word in before], 0
    # Counted, so that one surviving copy of a repeated phrase does not stand for them all.
    remaining = Counter(phrases(after))
    kept, moved = set[int](), set[int]()
    for start, phrase in enumerate(phrases(before)):
        if remaining[phrase] > 0:
            remaining[phrase] -= 1
            kept.update(range(start, start + PHRASE))
        elif edit.moved_from(file, phrase):
            moved.update(range(start, start + PHRASE))
    return [at not in kept and at not in moved for at in range(len(before))], len(moved - kept)


def _overwritten(old: list[Line], new: list[Line], file: Revision, edit: Edit) -> str:
    """What a file with little of its wording left has become, unless it is a rewrite on the same topic."""
    if _is_plan(new) and not _is_plan(old):
        return "the text was replaced by a plan"
    if source := _copied_from(new, file, edit):
        return f"the text was replaced by that of {source}"
    counts = Counter(terms("\n".join(line.text for line in old)))
    topic = {term for term, _ in counts.most_common(TOPIC_TERMS)}
    if share_within(topic, set(terms("\n".join(line.text for line in new)))) < TOPIC_SHARE:
        return "the text was replaced by one on another topic"
    return ""


def _is_plan(lines: list[Line]) -> bool:
    tasks = sum(line.text.startswith(("- [ ]", "* [ ]", "- [x]")) for line in lines)
    return bool(lines) and (bool(_PLAN_TITLE.match(lines[0].text)) or tasks > len(lines) / 2)


def _copied_from(new: list[Line], file: Revision, edit: Edit) -> str:
    texts = {line.text for line in new}
    for other in edit.neighbours(file.old.path):
        if texts and share_within(texts, other.distinct) >= 0.8:
            return other.path
    return ""
