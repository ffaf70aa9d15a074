"""Reflection on rollouts, in small steps (after GEPA and SkillOpt)."""

from typing import ClassVar

from pydantic import Field

from evolution.strategies.contract import Brief, Desk, Proposal, Strategy, Unusable
from evolution.strategies.editing import Editor, weightiest_first
from skills.contents import Contents
from workspaces.errors import Invalid

_GENERATIONS_A_STEP = 5


class Reflect(Strategy):
    """A model reads a few failures and makes small edits to any file that may evolve."""

    keeps_frontier: ClassVar[bool] = True

    first_edits: int = Field(4, ge=1, le=20, description="Edits that the first generations may make.")
    last_edits: int = Field(2, ge=1, le=20, description="The allowance falls to this, by one every five generations.")
    growth: int = Field(3_000, ge=1, le=1_000_000, description="Characters that one generation may add.")

    def check(self, main: Contents, *, by_instance_admin: bool) -> None:
        if not main.manifest.evolvable_layers:
            raise Invalid("The manifest lets nothing evolve. List a path under evolvable_layers.")

    def propose(self, brief: Brief, desk: Desk) -> Proposal:
        decayed = self.first_edits - len(brief.past) // _GENERATIONS_A_STEP
        editor = Editor(brief, max(decayed, min(self.first_edits, self.last_edits)), self.growth)
        try:
            return Proposal(*editor.revise(desk, brief.parent.files, weightiest_first(brief), brief.shown))
        except Unusable as error:
            return Proposal(brief.parent.files, str(error))
