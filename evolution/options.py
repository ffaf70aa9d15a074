"""All that a user chooses about a run."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evolution.strategies.contract import View

MOST_ROLLOUTS = 200_000
MOST_GENERATIONS = 1_000

RuleName = Literal["sequential", "passes", "band"]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scorer: str = Field(max_length=100)
    scorer_options: dict[str, Any] = {}
    strategy: str = Field("", max_length=100)
    strategy_options: dict[str, Any] = {}
    budget: int | None = Field(None, ge=1, le=MOST_ROLLOUTS, description="Rollouts. A hard cap.")
    dollars: float | None = Field(None, gt=0, le=100_000, description="A hard cap on every model call of the run.")
    seed: int = Field(0, ge=-(2**63), lt=2**63, description="It varies the search, and never the splits.")
    view: View = Field("normal", description="Which training rollouts the strategy is shown.")
    batch: int = Field(3, ge=1, le=50, description="How many failures it is shown in a generation.")
    generations: int = Field(200, ge=1, le=MOST_GENERATIONS)
    patience: int = Field(20, ge=1, le=MOST_GENERATIONS, description="Generations in a row that may keep nothing.")
    skill_characters: int = Field(8_000, ge=100, le=1_000_000, description="No skill or prompt may grow past this.")
    acceptance: RuleName = "sequential"
    alpha: float = Field(0.05, gt=0, le=0.5, description="The sequential rule's error rate, over the whole run.")
    passes: int = Field(3, ge=1, le=20, description="Over the dev split, under the passes rule.")
    band: float = Field(0.02, ge=0, le=1)
    curriculum: str = Field("", max_length=1_000, description="Phases of co-evolution, like eval:8,skill:25.")
    contract: str = Field("", max_length=10_000, description="What a good output is. The audit is told this.")
    wait_for_labels: bool = Field(False, description="Pause when the audit raises an alarm.")
    split: Literal["all", "train", "dev", "locked"] = Field("all", description="What an eval scores.")
    tries: int = Field(1, ge=1, le=50, description="Of each task, in an eval.")

    @property
    def dev_passes(self) -> int:
        """Over the dev split, that the chosen rule needs for any trial."""
        return self.passes if self.acceptance == "passes" else 1

    def covers(self, split: str | None) -> bool:
        """Whether an eval scores the tasks of this split."""
        return self.split in ("all", split)
