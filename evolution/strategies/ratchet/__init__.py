"""A library of small skills, grown from patterns of failure (after Ratchet, arXiv 2605.22148)."""

from dataclasses import replace
from typing import ClassVar

from pydantic import BaseModel, Field

from evolution import guarding
from evolution.strategies.asking import template
from evolution.strategies.contract import Brief, Desk, Proposal, SkillEvent, Strategy, Unusable
from evolution.strategies.ratchet.critic import Note, clusters, criticise
from evolution.strategies.ratchet.curator import Curator, Policy
from evolution.strategies.ratchet.synthesis import Writer
from runtime.judge_prompts import clip
from skills.contents import Contents
from skills.skill_md import Skill
from workspaces.errors import Invalid
from workspaces.text import quoted

META_SKILLS = ("meta-skill", "skill-creator", "writing-skills")
WINDOW = 6
"""Generations for which a failure counts towards its pattern."""
TIDY_EVERY = 4
TIDY_AGAIN_AFTER = 20

_GUIDANCE_CHARACTERS = 12_000


class Memory(BaseModel):
    turns: int = 0
    notes: list[Note] = []
    born: list[str] = []
    tidied: dict[str, int] = {}
    """The generation in which each tidying was last proposed."""


class Ratchet(Strategy):
    """A critic names the patterns in failures, a model writes a small skill for each, and a curator prunes them."""

    proposer_calls: ClassVar[int] = 4
    measures_lift: ClassVar[bool] = True

    meta_skill: str = Field("", max_length=200, description="The workspace's skill on how to write skills.")
    least_failures: int = Field(1, ge=1, le=50, description="Of one pattern, before a skill is written for it.")
    births: int = Field(2, ge=1, le=10, description="Patterns answered in one generation.")
    characters: int = Field(1_500, ge=50, le=100_000, description="Of a new skill's body.")
    cap: int = Field(50, ge=1, le=10_000, description="Skills. At the cap, a new one takes the weakest one's place.")
    retire_after: int = Field(100, ge=1, description="Uses, before a skill can be retired on its mean lift alone.")

    def check(self, main: Contents, *, by_instance_admin: bool) -> None:
        if not guarding.evolvable(main.files, main.manifest)("skills/new/SKILL.md"):
            raise Invalid("ratchet writes to skills/, which the manifest does not let evolve. List it, or use reflect.")
        if self.meta_skill and not self._meta(main):
            raise Invalid(f"There is no skill {quoted(self.meta_skill)}. Name one, or leave out meta_skill.")

    def propose(self, brief: Brief, desk: Desk) -> Proposal:
        memory = Memory.model_validate(brief.memory)
        meta = self._meta(brief.parent)
        skills = [skill for skill in brief.parent.skills if skill is not meta]
        curator = Curator(brief, skills, memory.born, Policy(self.cap, self.retire_after))
        memory.turns += 1
        # Tidying fixes nothing, so it waits its turn unless there is nothing else to propose.
        proposal = _tidy(brief, curator, memory) if memory.turns % TIDY_EVERY == 0 else None
        try:
            proposal = proposal or self._grow(brief, desk, skills, curator, memory)
        except Unusable as error:
            proposal = _tidy(brief, curator, memory) or Proposal(brief.parent.files, str(error))
        return replace(proposal, memory=memory.model_dump(mode="json"))

    def _grow(self, brief: Brief, desk: Desk, skills: list[Skill], curator: Curator, memory: Memory) -> Proposal:
        studied = [capsule for capsule in brief.shown if not capsule.passed] or brief.shown
        if not studied:
            raise Unusable("There was no rollout to learn from.")
        memory.notes = [note for note in memory.notes if note.generation > brief.generation - WINDOW]
        memory.notes += criticise(desk, brief.generation, skills, studied, memory.notes)
        ripe = [each for each in clusters(memory.notes, brief.generation) if len(each) >= self.least_failures]
        meta = self._meta(brief.parent)
        (guidance,) = clip([meta.body if meta else template("meta_skill")], _GUIDANCE_CHARACTERS)
        cap = self.cap + bool(meta)
        writer = Writer(brief, desk, curator, guidance, min(self.characters, brief.skill_characters), cap)
        files, summaries, events = brief.parent.files, list[str](), list[SkillEvent]()
        fault = Unusable(f"No pattern has shown in {self.least_failures} tasks yet.")
        for cluster in ripe[: self.births]:
            try:
                change = writer.answer(files, cluster)
            except Unusable as error:
                fault = error
                continue
            files, summaries, events = change.files, [*summaries, change.summary], [*events, *change.events]
        if not summaries:
            raise fault
        memory.born = sorted({*memory.born, *(event.skill for event in events if event.event == "born")})
        return Proposal(files, "; ".join(summaries), events=events)

    def _meta(self, contents: Contents) -> Skill | None:
        names = (self.meta_skill,) if self.meta_skill else META_SKILLS
        return next((skill for name in names for skill in contents.skills if skill.name == name), None)


def _tidy(brief: Brief, curator: Curator, memory: Memory) -> Proposal | None:
    for proposal in curator.tidyings():
        key = f"{proposal.events[0].event} {proposal.events[0].skill}"
        if key not in memory.tidied or brief.generation >= memory.tidied[key] + TIDY_AGAIN_AFTER:
            memory.tidied[key] = brief.generation
            return proposal
    return None
