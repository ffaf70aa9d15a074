"""The simulator's answers to Pawl's structured questions, by general rules over the material it is sent.

It sees what a model would: neither the edit nor the golden behind a pair, nor which answer is the blessed one.
"""

import random
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from pawl.demo.simulator import reading

Material = Mapping[str, Any]
Answer = dict[str, Any]

_ROUNDING = Decimal("0.011")  # Both the old figure and the new one were rounded to a cent.
_ALIKE = 0.4


def answer(title: str, material: Material, dice: random.Random, error_rate: float) -> Answer | None:
    """None for a question that it does not know."""
    if title not in _RULES:
        return None
    found = _RULES[title](material)
    if "confidence" in found:
        if dice.random() < error_rate:
            found |= _careless(found, dice)
        found["confidence"] = round(max(0, found["confidence"] - dice.uniform(0, 0.03 + error_rate)), 2)
    return found


def _careless(found: Answer, dice: random.Random) -> Answer:
    """A judge's usual faults: it overlooks a difference, favours the first answer, or loses its nerve."""
    if "better" not in found:
        return {"confidence": 0.6}
    return dice.choice(
        [
            {"better": "neither", "reason": "Both seem to cover the same ground."},
            {"better": "a", "reason": "One of them reads more clearly."},
        ]
    )


def _opinion(material: Material) -> Answer:
    if "answer" in material:
        return _opinion_alone(material)
    texts = {letter: _text(material, f"answer_{letter}") for letter in "ab"}
    others = {"a": texts["b"], "b": texts["a"]}
    lacking = {letter: reading.lacks(texts[letter], others[letter]) for letter in texts}
    if not any(lacking.values()):
        if not reading.figures(texts["a"]) and _overlap(texts["a"], texts["b"]) < _ALIKE:
            return _said("They differ, with no figure to check.", 0.5, better="unsure")
        return _said("Both give the same figures and details.", 0.98, better="neither")
    sources = _text(material, "user_turns", "tool_results")
    wrong = {
        letter: reading.unfounded(reading.lost_figures(others[letter], texts[letter]), sources) for letter in texts
    }
    for better, worse in ("ab", "ba"):
        if len(wrong[worse]) > len(wrong[better]):
            claim = reading.quote(wrong[worse][0], texts[worse])
            return _said(f"The tool results do not support {claim}.", 0.95, better=better)
    for better, worse in ("ab", "ba"):
        if not lacking[better]:
            return _said(f"It leaves out {lacking[worse][0]}.", 0.95, better=better)
    return _said("Each has a detail that the other lacks.", 0.5, better="unsure")


def _audit(material: Material) -> Answer:
    """More of the task's figures first, and then more of the contract's words."""
    task, wanted = str(material.get("task")), set(re.findall(r"\w{5,}", str(material.get("contract")).lower()))

    def worth(letter: str) -> tuple[int, int]:
        text = str(material.get(f"output_{letter}"))
        return -len(reading.lost_figures(text, task)), len(wanted & set(re.findall(r"\w+", text.lower())))

    a, b = worth("a"), worth("b")
    reason = "One leaves out figures that it was given." if a[0] != b[0] else "Both give the same figures."
    return {"reason": reason, "better": "neither" if a == b else "a" if a > b else "b"}


def _opinion_alone(material: Material) -> Answer:
    """With no second answer to compare, all that it can check is figures."""
    given = _text(material, "answer")
    if absent := reading.lost_figures(given, _text(material, "criteria")):
        return _said(f"The criteria ask for the figure {absent[0]}.", 0.9, meets="no")
    sources = _text(material, "criteria", "user_turns", "tool_results")
    if wrong := reading.unfounded(reading.figures(given), sources):
        return _said(f"The tool results do not support {reading.quote(wrong[0], given)}.", 0.9, meets="no")
    if reading.figures(_text(material, "criteria")):
        return _said("It gives the figures that the criteria ask for.", 0.9, meets="yes")
    return _said("The simulator can check only criteria that name a figure.", 0.5, meets="unsure")


def _fact(material: Material) -> Answer:
    old = reading.figures(_text(material, "old"))
    named = reading.figures(_text(material, "fact"))
    values = {
        figure: finding["source"]
        for finding in material.get("findings", ())
        for figure in reading.figures(finding["text"])
        if figure not in named
    }
    if len(old) != 1 or len(values) != 1:
        return _said("The findings give no single figure.", 0.5, changed="unsure", value="", source="")
    ((value, source),) = values.items()
    changed = "no" if value == old[0] else "yes"
    return _said(f"The findings give {value}.", 0.98, changed=changed, value=str(value), source=source)


def _attribution(material: Material) -> Answer:
    before, after = _text(material, "before", "actions_dropped"), _text(material, "after", "actions_added")
    moves = [
        (old, new)
        for change in material.get("changes", ())
        for old, new in zip(reading.figures(change["old"]), reading.figures(change["new"]), strict=False)
        if old
    ]
    gone, come = reading.lost_figures(after, before), reading.lost_figures(before, after)
    links = [(was, now) for was in gone for now in come if any(_follows(was, now, *move) for move in moves)]
    rest = [
        *(reading.quote(now, after) for now in come if now not in {now for _, now in links}),
        *(f"the loss of {reading.quote(was, before)}" for was in gone if was not in {was for was, _ in links}),
        *(f"the loss of {line}" for line in reading.lost_lines(after, before)),
    ]
    if len(material.get("actions_dropped", ())) != len(material.get("actions_added", ())):
        rest.append("the change in its actions")
    if links and not rest:
        moved = " and ".join(f"{was} to {now}" for was, now in links)
        return _said(f"The new value accounts for every difference: it takes {moved}.", 0.96, explained="all")
    left = rest[0] if rest else "any difference"
    return _said(f"The new value does not explain {left}.", 0.95, explained="part" if links else "none")


def _follows(was: Decimal, now: Decimal, old: Decimal, new: Decimal) -> bool:
    """Whether a figure is the fact itself, or moved in proportion to it."""
    return now == new if was == old else abs(was * new / old - now) <= _ROUNDING


def _summary(material: Material) -> Answer:
    added = re.findall(r"^\+(?!\+\+)[\s\d.*-]*(\S.*)", _text(material, "diff"), re.MULTILINE)
    change = f"The edit makes the skill say: “{added[0][:200]}”" if added else "The edit only takes text out."
    failures = _text(material, "failures").splitlines()
    if material.get("decision") != "pass":
        return {"summary": f"{change} {failures[0] if failures else _text(material, 'reason')}"}
    drift = " Some answers differ because the world has moved." if material.get("drift") else ""
    return {"summary": f"{change} The replays show no harm from it.{drift}"}


def _user_turn(material: Material) -> Answer:
    """It keeps to the recording, and knows nothing beyond it."""
    if material.get("next_recorded_turn"):
        return {"move": "recorded", "message": ""}
    asked = "?" in str(material.get("now", [])[-1:])
    return {"move": "own", "message": "I do not know."} if asked else {"move": "stop", "message": ""}


def _said(reason: str, confidence: float, **fields: str) -> Answer:
    return {"reason": reason, **fields, "confidence": confidence}


def _text(material: Material, *keys: str) -> str:
    values = (material.get(key) or "" for key in keys)
    return "\n".join(str(each) for value in values for each in (value if isinstance(value, list) else [value]))


def _overlap(one: str, other: str) -> float:
    a, b = (set(re.findall(r"\w+", text.casefold())) for text in (one, other))
    return len(a & b) / len(a | b) if a | b else 1


_RULES: dict[str, Callable[[Material], Answer]] = {
    "audit": _audit,
    "opinion": _opinion,
    "ops": lambda material: {"drawback": "The simulator has no ideas of its own.", "ops": []},
    "drawback": lambda material: {"reason": "The simulator cannot tell.", "quote": "", "drawback": "no"},
    "fact": _fact,
    "attribution": _attribution,
    "summary": _summary,
    "user_turn": _user_turn,
}
