"""The simulator as a proposer. It turns a scorer's feedback into instructions, by general rules and with no insight."""

import random
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from evolution.strategies.placing import PROMPT
from evolution.strategies.wording import topic_words
from workspaces.text import one_line

Material = Mapping[str, Any]
Answer = dict[str, Any]

_ANSWER = re.compile(r"Expected “(.*?)”, but got", re.DOTALL)
_WANTED = re.compile(r"Expected the (?:whole )?answer to (.+)", re.DOTALL)
_PARTICULARS = re.compile(r"“.*?”|\".*?\"|\d[\d.,]*")


def answer(title: str, material: Material, dice: random.Random) -> Answer | None:
    """None for a question that it does not know."""
    return _RULES[title](material, dice) if title in _RULES else None


def _edits(material: Material, dice: random.Random) -> Answer:
    files = material.get("files", {})
    path = next((path for path in files if path.lower().endswith((".md", ".txt"))), PROMPT)
    lines = _lessons(material, dice, known=files.get(path, ""))[: material.get("most_edits", 1)]
    edits = [{"path": path, "old": "", "new": f"- {line}"} for line in lines]
    return {"summary": one_line(" ".join(lines), 160), "edits": edits}


def _route(material: Material, dice: random.Random) -> Answer:
    def shared(name: str, text: str) -> int:
        return len(topic_words(f"{name} {material['skills'][name]}").keys() & topic_words(text).keys())

    picks = []
    for task in material.get("tasks", ()):
        fitting = [name for name in task["skills"] if shared(name, task["input"])]
        picks.append({"number": task["number"], "skill": fitting[0] if fitting else ""})
    return {"picks": picks}


def _critique(material: Material, dice: random.Random) -> Answer:
    def verdict(example: Material) -> str:
        if not example["skill"]:
            return "inapplicable"
        return "helped" if example["score"] >= 1 else "neutral"

    examples = material.get("examples", ())
    return {"critiques": [{"number": e["number"], "pattern": _pattern(e), "verdict": verdict(e)} for e in examples]}


def _skill(material: Material, dice: random.Random) -> Answer:
    words = Counter(word for example in material.get("examples", ()) for word in topic_words(example["input"]).values())
    return {
        "name": material.get("pattern", ""),
        "description": f"Use for tasks about {', '.join(word for word, _ in words.most_common(3))}.",
        "body": "\n".join(f"- {line}" for line in _lessons(material, dice)),
    }


def _pattern(example: Material) -> str:
    if wanted := _ANSWER.match(example["feedback"]):
        return f"should answer {one_line(wanted[1], 40)}"
    return " ".join(re.findall(r"\w+", _PARTICULARS.sub("", example["feedback"]))[:6]) or "done well"


def _lessons(material: Material, dice: random.Random, known: str = "") -> list[str]:
    """The commonest first, though whatever was rejected before comes last."""
    examples = material.get("examples", ())
    studied = [example for example in examples if example["score"] < 1] or examples
    counts = Counter(line for example in studied for line in _instructions(example, material, dice))
    rejected = "\n".join(each["diff"] for each in material.get("rejected", ()))
    fresh = [line for line in counts if line not in known]
    return sorted(fresh, key=lambda line: (line in rejected, -counts[line]))


def _instructions(example: Material, material: Material, dice: random.Random) -> list[str]:
    feedback = example["feedback"].strip()
    if example["score"] >= 1:
        return [f"When the task mentions {_cue(example, material, dice)}, answer “{one_line(example['output'], 80)}”."]
    if wanted := _ANSWER.match(feedback):
        return [f"When the task mentions {_cue(example, material, dice)}, answer “{wanted[1]}”."]
    if wanted := _WANTED.match(feedback):
        return [f"The answer must {one_line(wanted[1], 300)}"]
    return [f"Avoid this fault: {one_line(line, 300)}" for line in feedback.splitlines()[:3] if line.strip()]


def _cue(example: Material, material: Material, dice: random.Random) -> str:
    """A word of its input that the examples of its pattern share, and that the others and the skills lack."""
    described = topic_words(" ".join(material.get("skills", {}).values()))
    votes = Counter(dict.fromkeys(described, -len(material["examples"])))
    for other in material["examples"]:
        votes.update(dict.fromkeys(topic_words(other["input"]), 1 if _pattern(other) == _pattern(example) else -1))
    words = topic_words(example["input"])
    return words[max(words, key=lambda term: (votes[term], term.isalpha(), dice.random()))] if words else "anything"


_RULES: dict[str, Callable[[Material, random.Random], Answer]] = {
    "edits": _edits,
    "route": _route,
    "critique": _critique,
    "skill": _skill,
}
