"""Four simpler rules to set beside the gate. Replays of the old commit made beforehand count as cached."""

from collections.abc import Callable
from random import Random
from statistics import median
from typing import NamedTuple

from bench.gate_agents import Edit, Rates


class Call(NamedTuple):
    blocked: bool
    replays: int


def any_failure(edit: Edit, rng: Random) -> Call:
    return Call(_score(edit.new, rng) < 1, len(edit.new))


def any_failure_with_control(edit: Edit, rng: Random) -> Call:
    """Each golden that fails is replayed once on the old commit, and blocks if it passes there."""
    failed = [golden for golden, rate in enumerate(edit.new) if rng.random() >= rate]
    return Call(any(rng.random() < edit.old[golden] for golden in failed), len(edit.new) + len(failed))


def one_pass_band(edit: Edit, rng: Random) -> Call:
    return Call(_score(edit.new, rng) <= _score(edit.cached, rng) - 0.02, len(edit.new))


def five_pass_bound(edit: Edit, rng: Random) -> Call:
    """Blocks when the lower bound falls below the old one by half the larger range."""
    old, new = ([_score(rates, rng) for _ in range(5)] for rates in (edit.cached, edit.new))
    old_range, new_range = max(old) - min(old), max(new) - min(new)
    floor = median(old) - old_range / 2 - max(old_range, new_range) / 2
    # Scores are multiples of 1/goldens, so exact ties are common and rounding must not break them.
    return Call(median(new) - new_range / 2 < floor - 1e-9, 5 * len(edit.new))


def _score(rates: Rates, rng: Random) -> float:
    return sum(rng.random() < rate for rate in rates) / len(rates)


BASELINES: dict[str, Callable[[Edit, Random], Call]] = {
    "Any failed replay blocks": any_failure,
    "The same, with one control replay": any_failure_with_control,
    "One pass, 0.02 band (RethinkSkill)": one_pass_band,
    "Five passes, median - range/2 (dgm-runner)": five_pass_bound,
}
