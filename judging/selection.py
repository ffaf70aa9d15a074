"""Which goldens an edit could affect, and why."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from runtime.chat import Message
from skills.contents import Contents
from skills.files import changed_paths, folders_of
from skills.routing import route
from skills.skill_md import Skill
from traces.agents.briefing import choose_skills

CANARIES = 3

Link = Literal["used", "trigger"]


@dataclass(frozen=True)
class Case:
    """A golden, as far as routing is concerned."""

    turns: Sequence[Message]
    read: frozenset[str] = frozenset()
    """The names of skills that the agent fetched by itself, in the golden or in a replay of main."""


@dataclass(frozen=True)
class Choice:
    why: str
    skills: tuple[str, ...] = ()
    """The paths of the edited skills that this golden puts before the agent."""


def links(contents: Contents, case: Case) -> dict[str, Link]:
    """The skills that bear on a golden, by path: those it used, and those whose trigger text could fire on it."""
    found: dict[str, Link] = {}
    for count in range(1, len(case.turns) + 1):  # The agent is routed anew at each turn.
        found |= {skill.path: "used" for skill in choose_skills(contents.skills, case.turns[:count])}
    found |= {skill.path: "used" for skill in contents.skills if skill.name in case.read}
    text = "\n".join(turn.text for turn in case.turns)
    for skill in route(contents.skills, text, limit=len(contents.skills)):
        found.setdefault(skill.path, "trigger")
    return found


def uses(contents: Contents, case: Case) -> set[str]:
    return {path for path, link in links(contents, case).items() if link == "used"}


def edited_skills(old: Contents, new: Contents) -> tuple[list[Skill], list[str]]:
    """The skills in whose folders something changed, and the changed paths that belong to no skill."""
    by_folder = {skill.folder: skill for skill in (*old.skills, *new.skills)}
    skills: dict[str, Skill] = {}
    loose = []
    for path in changed_paths(old.files, new.files):
        folder = next((folder for folder in folders_of(path) if folder in by_folder), None)
        if folder is None:  # So also for a skill at the top, whose folder is the whole workspace.
            loose.append(path)
        else:
            skills[folder] = by_folder[folder]
    return list(skills.values()), loose


def everything(cases: Mapping[int, Case], why: str) -> dict[int, Choice]:
    return dict.fromkeys(cases, Choice(why))


def choose(old: Contents, new: Contents, cases: Mapping[int, Case], seed: str) -> dict[int, Choice]:
    """The goldens to replay with the built-in agent. `seed` picks the canaries."""
    skills, loose = edited_skills(old, new)
    chosen: dict[int, Choice] = {}
    for golden, case in cases.items():
        before, after = links(old, case), links(new, case)
        covered = [skill for skill in skills if skill.path in before or skill.path in after]
        if covered:
            # Being a candidate is reason to replay a golden, but vouches for nothing that the agent never saw.
            used = tuple(skill.path for skill in covered if "used" in (before.get(skill.path), after.get(skill.path)))
            chosen[golden] = Choice(_why(covered[0], before), used)
        elif loose:
            chosen[golden] = Choice(f"{loose[0]} changed, which can bear on any task.")
        elif before != after:
            chosen[golden] = Choice("The edit changes which other skills it is routed to.")
    rest = sorted(cases.keys() - chosen.keys(), key=lambda golden: hashlib.sha256(f"{seed} {golden}".encode()).digest())
    return chosen | dict.fromkeys(rest[:CANARIES], Choice("A canary: the edit should not affect it."))


def _why(skill: Skill, before: Mapping[str, Link]) -> str:
    if before.get(skill.path) == "used":
        return f"It used the skill {skill.name}."
    return f"The {'old' if skill.path in before else 'new'} trigger text of {skill.name} could fire on it."
