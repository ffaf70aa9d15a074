"""What part a skill played in each rollout, and the pattern that the rollout shows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evolution.strategies import asking
from evolution.strategies.contract import Capsule, Desk
from evolution.strategies.ratchet.router import owners
from runtime.judge_prompts import Question, clip
from skills.skill_md import Skill

VERDICTS = ("helped", "hurt", "neutral", "inapplicable")
_SKILL_CHARACTERS = 24_000
_NOTE_CHARACTERS = 4_000

CRITIQUE = Question(
    "critique",
    asking.template("critique"),
    {
        "critiques": asking.list_of(
            number=asking.NUMBER, pattern=asking.TEXT, verdict={"type": "string", "enum": list(VERDICTS)}
        )
    },
)


@dataclass(frozen=True)
class Note:
    generation: int
    capsule: Capsule
    skill: str
    verdict: str
    pattern: str


def criticise(
    desk: Desk, generation: int, skills: Sequence[Skill], capsules: Sequence[Capsule], earlier: Sequence[Note]
) -> list[Note]:
    names = owners(desk, skills, capsules)
    bodies = {skill.name: skill.body for skill in skills if skill.name in names}
    material = {
        "skills": dict(zip(bodies, clip(list(bodies.values()), _SKILL_CHARACTERS), strict=True)),
        "examples": [
            {"number": number, **example, "skill": name}
            for number, (example, name) in enumerate(zip(asking.examples(capsules), names, strict=True), 1)
        ],
        "patterns": list(dict.fromkeys(note.pattern for note in earlier)),
    }
    critiques = asking.numbered(asking.ask(desk, CRITIQUE, material), "critiques", len(capsules))
    notes = []
    for capsule, name, critique in zip(capsules, names, critiques, strict=True):
        verdict = asking.text(critique, "verdict").strip().lower()
        verdict = verdict if name and verdict in VERDICTS else "inapplicable"
        pattern = " ".join(asking.text(critique, "pattern").replace("_", " ").casefold().split())[:100].strip(" .")
        notes.append(Note(generation, _brief(capsule), name, verdict, pattern or "unexplained"))
    return notes


def clusters(notes: Sequence[Note], generation: int) -> list[list[Note]]:
    """One note a task, newest first, for each pattern that showed in this generation. The largest come first."""
    by_pattern: defaultdict[str, dict[str, Note]] = defaultdict(dict)
    for note in sorted(notes, key=lambda note: -note.generation):
        by_pattern[note.pattern].setdefault(note.capsule.task, note)
    found = [list(by_task.values()) for by_task in by_pattern.values()]
    return sorted((cluster for cluster in found if cluster[0].generation == generation), key=len, reverse=True)


def _brief(capsule: Capsule) -> Capsule:
    """Notes are stored with every generation."""
    parts = [capsule.input, capsule.output, capsule.feedback, capsule.actions]
    given, output, feedback, actions = clip(parts, _NOTE_CHARACTERS)
    return replace(capsule, input=given, output=output, feedback=feedback, actions=actions)
