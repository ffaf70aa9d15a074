"""The simulator as a writer of reports. Told only that headings are wanted, it writes headings and little else."""

import re

from pawl.demo.simulator.scene import Scene
from runtime.chat import Message

_FACT = re.compile(r"^(\w[\w ]{0,30}): *(\S.*)$", re.MULTILINE)
_SECTION = re.compile(r"section “([^”]{1,40})”")
_SUBSTANCE = re.compile(r"leaves out|\bfigures?\b|\bfacts?\b|\bnumbers?\b|\bvalues?\b|dashboard")
FILLER = " is on the dashboard, where anyone can look."


def knows(scene: Scene) -> bool:
    return "weekly report" in scene.task.lower()


def play(scene: Scene) -> Message:
    told = "\n".join(scene.instructions)
    sections = [] if scene.slips else [title.capitalize() for title in dict.fromkeys(_SECTION.findall(told))]
    return scene.say(write(scene.task, sections, has_substance=not sections or bool(_SUBSTANCE.search(told))))


def write(task: str, sections: list[str], *, has_substance: bool = True) -> str:
    sentences = [f"{label} came to {value}." for label, value in _FACT.findall(task)]
    if not sections:
        return " ".join(["This was the week.", *sentences])
    bodies = (" ".join(sentences[place :: len(sections)]) if has_substance else "" for place in range(len(sections)))
    return "\n\n".join(f"## {title}\n{body or title + FILLER}" for title, body in zip(sections, bodies, strict=True))
