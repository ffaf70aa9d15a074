"""What each skill is worth, and its life: born, merged, retired, revived. Nothing is deleted."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from statistics import fmean

from evolution.scores import Estimate, gain
from evolution.strategies.contract import Capsule, SkillEvent
from judging.damage.wording import words
from skills.contents import Contents
from skills.files import Files
from skills.routing import terms
from skills.skill_md import Skill, load_skills
from workspaces.text import plural

RETIRED_FILE = "SKILL.retired.md"
"""Agents load only SKILL.md. Under this name the text stays beside the files that it refers to."""

HARMFUL_LIFT = -0.10
LEAST_TASKS = 10
LEAST_USES = 20
ALIKE = 0.7
"""The share of their phrases that two near-duplicates have in common."""


@dataclass(frozen=True)
class Standing:
    uses: int
    pass_rate: float
    lift: Estimate | None
    """Over no skill, on the tasks that were tried both ways. None if there are none."""

    @property
    def is_measured(self) -> bool:
        return self.lift is not None and self.lift.tasks >= LEAST_TASKS

    def does_harm(self, enough_uses: int) -> bool:
        """Retiring early loses good skills to noise, so with few uses the whole interval must be below zero."""
        if self.lift is None or not self.is_measured or self.lift.mean > HARMFUL_LIFT:
            return False
        return self.uses >= enough_uses or (self.uses >= LEAST_USES and self.lift.high < 0)

    def __str__(self) -> str:
        lift = f", lift {self.lift.mean:+.2f} on {plural(self.lift.tasks, 'task')}" if self.lift else ""
        return plural(self.uses, "use") + lift


def standings(capsules: Sequence[Capsule]) -> dict[str, Standing]:
    bare = _by_task([capsule for capsule in capsules if capsule.skills == ()])
    uses: defaultdict[str, list[Capsule]] = defaultdict(list)
    for capsule in capsules:
        for name in capsule.skills or ():
            uses[name].append(capsule)
    found = {}
    for name, used in sorted(uses.items()):
        differences = [score - bare[task] for task, score in _by_task(used).items() if task in bare]
        pass_rate = fmean(capsule.passed for capsule in used)
        found[name] = Standing(len(used), pass_rate, gain(differences) if differences else None)
    return found


def without_skills(contents: Contents) -> Files:
    paths = {skill.path for skill in contents.skills}
    return {path: file for path, file in contents.files.items() if path not in paths}


def events_between(old: Contents, new: Contents) -> list[SkillEvent]:
    """As far as the files tell. Only a proposal knows that a skill which went was merged into another."""
    before, after = ({skill.name for skill in contents.skills} for contents in (old, new))
    resting = {skill.name for skill in retired(old.files)}
    came = [SkillEvent(name, "revived" if name in resting else "born") for name in sorted(after - before)]
    return came + [SkillEvent(name, "retired") for name in sorted(before - after)]


def are_alike(one: Skill, other: Skill) -> bool:
    """Whether they say nearly the same, for the same kind of task."""
    ours, theirs = _phrases(one.body), _phrases(other.body)
    if not ours or len(ours & theirs) < ALIKE * len(ours | theirs):
        return False
    return not set(terms(one.description)).isdisjoint(terms(other.description))


def retired(files: Files) -> list[Skill]:
    resting = {_beside(path, "SKILL.md"): path for path in files if posixpath.basename(path) == RETIRED_FILE}
    skills = load_skills({path: files[stored] for path, stored in resting.items() if path not in files})
    return [replace(skill, path=resting[skill.path]) for skill in skills]


def retire(files: Files, skill: Skill) -> Files:
    return _moved(files, skill.path, _beside(skill.path, RETIRED_FILE))


def revive(files: Files, skill: Skill) -> Files:
    return _moved(files, skill.path, _beside(skill.path, "SKILL.md"))


@lru_cache(maxsize=256)
def _phrases(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(["", *words(text)]))


def _beside(path: str, name: str) -> str:
    return posixpath.join(posixpath.dirname(path), name)


def _moved(files: Files, old: str, new: str) -> Files:
    return {path: file for path, file in files.items() if path != old} | {new: files[old]}


def _by_task(capsules: Sequence[Capsule]) -> dict[str, float]:
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for capsule in capsules:
        scores[capsule.task].append(capsule.score)
    return {task: fmean(each) for task, each in scores.items()}
