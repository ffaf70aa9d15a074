"""Keeping the library small and useful. It touches only skills that the training tasks can vouch for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from evolution import guarding, lifecycle
from evolution.strategies import placing
from evolution.strategies.contract import Brief, Proposal, SkillEvent
from evolution.strategies.ratchet.router import attributed
from skills.files import Files
from skills.routing import terms
from skills.skill_md import DESCRIPTION_LENGTH, Skill


@dataclass(frozen=True)
class Policy:
    cap: int
    retire_after: int


class Curator:
    def __init__(self, brief: Brief, skills: Sequence[Skill], born: Collection[str], policy: Policy) -> None:
        self._brief, self._policy, self._born, self._count = brief, policy, born, len(skills)
        self._standings = lifecycle.standings(attributed(skills, brief.capsules))
        may_change = guarding.evolvable(brief.parent.files, brief.manifest)
        self.resting = [skill for skill in lifecycle.retired(brief.parent.files) if may_change(skill.path)]
        self.changeable = [skill for skill in skills if may_change(skill.path)]
        # No rollout would show the harm of losing a skill that these tasks never use.
        self._tested = [skill for skill in self.changeable if skill.name in born or skill.name in self._standings]

    def tidyings(self) -> Iterator[Proposal]:
        """Each is a proposal of its own, the most pressing first."""
        files = self._brief.parent.files
        for skill in self._tested:
            if (standing := self._standings.get(skill.name)) and standing.does_harm(self._policy.retire_after):
                yield _tidying(lifecycle.retire(files, skill), SkillEvent(skill.name, "retired", str(standing)))
        for pair in combinations(self._tested, 2):
            if lifecycle.are_alike(*pair):
                lesser, greater = sorted(pair, key=self._worth)
                merged = _merged(files, lesser, greater)
                if not guarding.oversize(files, merged, self._brief.skill_characters):
                    yield _tidying(merged, SkillEvent(lesser.name, "merged", f"into {greater.name}"))
        for skill in self.resting if self._count < self._policy.cap else ():
            standing = self._standings.get(skill.name)
            is_covered = any(lifecycle.are_alike(skill, other) or skill.name == other.name for other in self.changeable)
            if standing and standing.lift and standing.lift.low > 0 and not is_covered:
                yield _tidying(lifecycle.revive(files, skill), SkillEvent(skill.name, "revived", str(standing)))

    def to_make_way(self, files: Files) -> Skill | None:
        """The skill that is worth least, of those that the run made or has measured."""
        known = [
            skill
            for skill in self._tested
            if skill.path in files and (skill.name in self._born or self._standings[skill.name].is_measured)
        ]
        return min(known, key=self._worth, default=None)

    def _worth(self, skill: Skill) -> tuple[float, int, bool]:
        standing = self._standings.get(skill.name)
        lift = standing.lift.mean if standing and standing.lift else 0.0
        return lift, standing.uses if standing else 0, skill.name not in self._born


def _merged(files: Files, lesser: Skill, greater: Skill) -> Files:
    """The one that stays takes over the other's lines, and its tasks."""
    description = greater.description
    if not set(terms(lesser.description)) <= set(terms(description)):
        description = f"{description} {lesser.description}"[:DESCRIPTION_LENGTH]
    return lifecycle.retire(placing.extended(files, greater, lesser.body, description), lesser)


def _tidying(files: Files, event: SkillEvent) -> Proposal:
    return Proposal(files, f"{event.event.capitalize()} {event.skill} ({event.reason})", tidying=True, events=[event])
