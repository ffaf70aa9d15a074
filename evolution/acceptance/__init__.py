"""The rules by which a candidate becomes the best. `pawl verify` replays them, so a changed rule needs a new name."""

from collections.abc import Sequence

from evolution.acceptance import band, passes, sequential
from evolution.acceptance.trial import Decision, Ruling, Trial
from evolution.options import Options
from evolution.scores import Look

__all__ = ["Decision", "Ruling", "Trial", "decide"]


def decide(trial: Trial, dev: Sequence[str], look: Look, options: Options) -> Ruling:
    tasks = dev[: trial.tasks]
    if options.acceptance == "passes":
        return passes.decide(trial, tasks, look)
    if options.acceptance == "band":
        return band.decide(trial, tasks, look, options.band)
    return sequential.decide(trial, tasks, look)
