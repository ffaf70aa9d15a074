"""How a run's budget is shared among the search, the trials and the locked split."""

from collections.abc import Sequence
from dataclasses import dataclass

from evolution.acceptance.sequential import fewest_tasks
from evolution.options import Options

FEWEST_TRAIN = 4
FEWEST_LOCKED = 6
_FEWEST_OTHERS, _MOST_OTHERS = 3, 12
_SPLIT_SHARE = 0.15
"""Of the budget, for one candidate's pass over the dev split, and the same for the locked one."""


@dataclass(frozen=True)
class Plan:
    options: Options
    start: str
    train: Sequence[str]
    dev: Sequence[str]
    locked: Sequence[str]
    """As much of each split as the budget allows."""
    bare: str = ""
    """The start with no skills, if lift is measured."""
    keeps_frontier: bool = False

    @property
    def others(self) -> int:
        """How many drawn training tasks a race takes. A small budget must still pay for several races."""
        return min(max((self.options.budget or 0) // 25, _FEWEST_OTHERS), _MOST_OTHERS)


def usable(options: Options, dev: int, locked: int) -> tuple[int, int]:
    """How many dev and locked tasks the run will use."""
    share = int((options.budget or 0) * _SPLIT_SHARE)
    most_dev = max(fewest_tasks(options.alpha), share // options.dev_passes)
    return min(dev, most_dev), min(locked, max(FEWEST_LOCKED, share))


def least_budget(options: Options) -> int:
    """Enough for one generation, its trial, and the locked split before and after."""
    return 2 * fewest_tasks(options.alpha) * options.dev_passes + 2 * FEWEST_LOCKED + 4 * options.batch
