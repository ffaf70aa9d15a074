"""Prompts that should, or should not, bring a skill into play. Trying them takes no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from judging.models import Trigger
from skills import acting
from skills.contents import Contents
from skills.models import Action
from skills.repositories import contents_of
from skills.repository import MAIN
from skills.routing import route
from skills.skill_md import Skill
from traces.agents.briefing import SKILLS_AT_ONCE
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, TooLarge
from workspaces.models import Workspace
from workspaces.text import one_line, storable

PER_SKILL = 100
PROMPT_LENGTH = 2_000


@dataclass(frozen=True)
class Trial:
    """How one commit routes a prompt."""

    trigger: Trigger
    skill: str
    """The name of the prompt's skill, or its path if the commit lacks it."""
    fired: list[str]
    right: bool


def fired_by(skills: Sequence[Skill], prompt: str) -> list[Skill]:
    """The router's own choice. An agent with few skills is handed them all when none matches, which would
    hide a description that has stopped matching."""
    return route(skills, prompt, SKILLS_AT_ONCE)


def trial(trigger: Trigger, contents: Contents) -> Trial:
    fired = fired_by(contents.skills, trigger.prompt)
    name = next((skill.name for skill in contents.skills if skill.path == trigger.skill), trigger.skill)
    right = any(skill.path == trigger.skill for skill in fired) == trigger.should
    return Trial(trigger, name, [skill.name for skill in fired], right)


def trials(workspace: Workspace, contents: Contents) -> list[Trial]:
    return [trial(trigger, contents) for trigger in workspace.triggers.order_by("pk")]


def misrouted(workspace: Workspace, old: Contents, new: Contents) -> list[dict[str, Any]]:
    """The prompts that `old` routes rightly and `new` does not. Skills compete, so all prompts are tried."""
    if _trigger_texts(old) == _trigger_texts(new):
        return []
    before = {skill.path: skill for skill in old.skills}
    found = []
    for trigger in workspace.triggers.order_by("pk"):
        if (skill := before.get(trigger.skill)) is None or not trial(trigger, old).right:
            continue
        successor = _successor(skill, new)
        if (successor in fired_by(new.skills, trigger.prompt)) != trigger.should:
            message = _message(trigger, skill.name, is_gone=successor is None)
            found.append({"skill": skill.name, "prompt": trigger.prompt, "should": trigger.should, "message": message})
    return found


def add(access: Access, skill: str, prompt: str, *, should: bool = True) -> Trigger:
    """`skill` is a name on main, or the path of a SKILL.md. Adding a prompt again only sets `should`."""
    access.require(Permission.REVIEW)
    found = next((each for each in contents_of(access.workspace).skills if skill in (each.name, each.path)), None)
    if found is None:
        raise Invalid(f"Main has no skill {skill[:80]!r}. `pawl skills` lists them.")
    if not (prompt := storable(prompt).strip()):
        raise Invalid("Give the prompt: something that a user might say.")
    if len(prompt) > PROMPT_LENGTH:
        raise TooLarge(f"A trigger prompt takes at most {PROMPT_LENGTH:,} characters.")
    with transaction.atomic():
        kept = list(access.workspace.triggers.filter(skill=found.path))
        trigger = next((each for each in kept if each.prompt == prompt), None)
        if trigger is None and len(kept) >= PER_SKILL:
            raise TooLarge(f"A skill keeps at most {PER_SKILL} trigger prompts. Remove one first.")
        trigger = trigger or Trigger(workspace=access.workspace, skill=found.path, prompt=prompt)
        trigger.should = should
        trigger.save()
        access.audit("trigger.add", f"{found.name}: {one_line(prompt, 120)}")
    return trigger


@transaction.atomic
def remove(access: Access, trigger: Trigger) -> None:
    access.require(Permission.REVIEW)
    trigger.delete()
    access.audit("trigger.remove", f"{trigger.skill}: {one_line(trigger.prompt, 120)}")


@receiver(acting.acted)
def _follow_moves(action: Action, **_: Any) -> None:
    """Keep a skill's prompts with it when its folder moves."""
    workspace = action.edit.workspace
    if action.ref == MAIN and workspace.triggers.exists():
        new = contents_of(workspace, action.new)
        for skill in contents_of(workspace, action.old).skills:
            if (successor := _successor(skill, new)) and successor.path != skill.path:
                workspace.triggers.filter(skill=skill.path).update(skill=successor.path)


def _trigger_texts(contents: Contents) -> list[tuple[str, str]]:
    return [(skill.name, skill.description) for skill in contents.skills]


def _successor(skill: Skill, new: Contents) -> Skill | None:
    """What an edit made of a skill, which it may have renamed or moved."""
    same_file = (each for each in new.skills if each.path == skill.path)
    return next(same_file, None) or next((each for each in new.skills if each.name == skill.name), None)


def _message(trigger: Trigger, name: str, *, is_gone: bool) -> str:
    prompt = f"“{one_line(trigger.prompt, 120)}”"
    if is_gone:
        return f"{prompt} should trigger {name}, which the edit removes."
    if trigger.should:
        return f"{prompt} should trigger {name}, and no longer does."
    return f"{prompt} should not trigger {name}, and now does."
