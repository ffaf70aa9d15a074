"""What the built-in agent is told at a given point: its prompt, its memory, and the skills that fit so far."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.chat import Message
from skills.contents import Contents
from skills.routing import route
from skills.skill_md import Skill
from traces.conversation import READ_SKILL

SKILLS_AT_ONCE = 3


@dataclass(frozen=True)
class Briefing:
    prompt: str
    can_read: bool
    """Whether there is anything left for the agent to fetch with its reading tool."""


def brief(contents: Contents, turns: Sequence[Message]) -> Briefing:
    chosen = choose_skills(contents.skills, turns)
    unread = [skill for skill in contents.skills if skill not in chosen]
    sections = [contents.prompt, contents.memory and f"# Memory\n\n{contents.memory}"]
    sections += [f"# Skill: {skill.name}\n\n{skill.body.strip()}" for skill in chosen]
    if unread:
        listing = "\n".join(f"- {skill.name}: {skill.description}" for skill in unread)
        sections.append(f"# Other skills\n\nIf one fits the task, call {READ_SKILL} first.\n\n{listing}")
    return Briefing("\n\n".join(filter(None, sections)), bool(unread) or _have_files(contents, chosen))


def choose_skills(skills: Sequence[Skill], turns: Sequence[Message]) -> list[Skill]:
    """The skills that the user's words match. If none does and there are few, there is no need to choose."""
    matched = route(skills, "\n".join(turn.text for turn in turns), SKILLS_AT_ONCE)
    return matched or (list(skills) if len(skills) <= SKILLS_AT_ONCE else [])


def read_skill(contents: Contents, arguments: object) -> str | None:
    """What the reading tool returns for these arguments, or None if there is no such skill or file."""
    asked = arguments if isinstance(arguments, dict) else {}
    for skill in contents.skills:
        path = f"{skill.folder}/{asked['file']}".lstrip("/") if asked.get("file") else skill.path
        if skill.name == asked.get("name") and path in contents.files:
            return contents.text(path)
    return None


def _have_files(contents: Contents, skills: Sequence[Skill]) -> bool:
    folders = tuple(f"{skill.folder}/".lstrip("/") for skill in skills)
    return sum(path.startswith(folders) for path in contents.files) > len(skills)
