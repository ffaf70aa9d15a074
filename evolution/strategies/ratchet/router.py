"""Which skill a rollout belongs to. This never chooses for the agent: a gain under another router would not be real."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from evolution.strategies import asking
from evolution.strategies.contract import Capsule, Desk, Unusable
from runtime.judge_prompts import Question, clip
from skills.routing import route
from skills.skill_md import DESCRIPTION_LENGTH, Skill

SHORTLIST = 10

ROUTE = Question("route", asking.template("route"), {"picks": asking.list_of(number=asking.NUMBER, skill=asking.TEXT)})


def owners(desk: Desk, skills: Sequence[Skill], capsules: Sequence[Capsule]) -> list[str]:
    """For each capsule a skill's name, or "" for none. The model is asked only where there is a choice."""
    shortlists = [_shortlist(skills, capsule) for capsule in capsules]
    found = [shortlist[0].name if shortlist else "" for shortlist in shortlists]
    unsure = [at for at, each in enumerate(shortlists) if len(each) > (capsules[at].skills is not None)]
    if not unsure:
        return found
    inputs = clip([capsules[at].input for at in unsure], asking.EXAMPLE_CHARACTERS)
    tasks = [
        {"number": number, "input": text, "skills": [skill.name for skill in shortlists[at]]}
        for number, (at, text) in enumerate(zip(unsure, inputs, strict=True), 1)
    ]
    descriptions = {skill.name: skill.description[:DESCRIPTION_LENGTH] for at in unsure for skill in shortlists[at]}
    with suppress(Unusable):  # The lexical choice stands.
        reply = asking.ask(desk, ROUTE, {"skills": descriptions, "tasks": tasks})
        for at, pick in zip(unsure, asking.numbered(reply, "picks", len(unsure)), strict=True):
            if pick:
                name = asking.text(pick, "skill").strip()
                found[at] = name if name in {skill.name for skill in shortlists[at]} else ""
    return found


def attributed(skills: Sequence[Skill], capsules: Sequence[Capsule]) -> list[Capsule]:
    """With the best lexical match standing in, wherever Pawl could not see the skills in play."""
    unseen = {capsule.input for capsule in capsules if capsule.skills is None}
    likely = {text: tuple(skill.name for skill in route(skills, text, 1)) or None for text in unseen}
    return [replace(each, skills=likely[each.input]) if each.skills is None else each for each in capsules]


def _shortlist(skills: Sequence[Skill], capsule: Capsule) -> list[Skill]:
    pool = [skill for skill in skills if capsule.skills is None or skill.name in capsule.skills]
    matched = route(pool, capsule.input, SHORTLIST)
    return matched + [skill for skill in pool if skill not in matched] if len(pool) <= SHORTLIST else matched
