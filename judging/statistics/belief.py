"""A Bayesian model of what an edit did to each golden's rate of success.

Each golden has an unknown rate on the old commit, drawn from a prior fitted to the workspace. The edit
gives each golden a fate. Fates are independent within a scenario, and the scenarios let harm be shared.
The model picks the replays and decides PASS. It never decides BLOCK, because its prior can be wrong.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from judging.evidence import Comparison, Tally

Floats = NDArray[np.float64]


class Fate(IntEnum):
    SAME = 0
    BROKEN = 1  # A dependable golden stops working.
    HALVED = 2  # A very dependable golden works about half as often.
    ERODED = 3  # Its share of diffuse harm.
    LOST = 4  # It stops working along with many others, dependable or not.


# For each fate, the share of its rate that a golden keeps, and the least rate that can meet that fate.
# A broken golden keeps a little, so that one lucky pass does not outweigh any number of failures.
KEPT = np.array([1.0, 0.01, 0.5 / 0.95, 0.75, 0.01])
LEAST_RATE = np.array([0.0, 0.7, 0.8, 0.0, 0.0])

# Shared harm has its full prior odds from this many goldens on. A handful cannot show it at a fair cost,
# so there it weighs less and a PASS claims less.
FULL_SUITE = 30

# Rates are integrated on a grid that is finest near 0 and 1, where steady goldens live.
_EDGES = (1 - np.cos(np.linspace(0, np.pi, 65))) / 2
_RATES = (_EDGES[1:] + _EDGES[:-1]) / 2

# The prior is a mixture of these beta shapes: hopeless, anything, usually works, nearly always works.
_BETAS = ((1, 8), (1, 1), (5, 1), (80, 1))
_SHAPES = np.array([_RATES ** (a - 1) * (1 - _RATES) ** (b - 1) * np.diff(_EDGES) for a, b in _BETAS])
_SHAPES /= _SHAPES.sum(axis=1, keepdims=True)
_IMAGINED_GOLDENS = np.array([0.25, 1.0, 1.0, 1.0])  # Keeps every shape possible in a small workspace.
_TINY = 1e-200


@dataclass(frozen=True)
class Fears:
    """Prior odds, against a harmless edit, of each kind of harm anywhere in the suite."""

    broken: float = 0.2
    halved: float = 0.005
    diffuse: float = 0.06
    widespread: float = 0.02


@dataclass(frozen=True)
class Outlook:
    """What the model makes of one golden."""

    chance: float  # That the edit harmed it.
    old_rate: float
    new_rate: float  # Supposing that the edit did harm somewhere, which is what a bet is meant to show.
    broken_odds: float
    halved_odds: float


@dataclass(frozen=True)
class Belief:
    chance: float  # That the edit did any harm.
    diffuse_odds: float
    goldens: Mapping[int, Outlook]


def believe(comparisons: Mapping[int, Comparison], fears: Fears) -> Belief:
    """The posterior. Goldens that never succeeded on the old commit have nothing to lose and are left out."""
    live = {golden: seen for golden, seen in comparisons.items() if seen.old.hits}
    if not live:
        return Belief(0.0, 0.0, {})
    mixture = _mixture([seen.old for seen in comparisons.values()])
    mass, moment = np.array([_integrals(seen) for seen in live.values()]).transpose(1, 0, 2, 3) @ mixture
    mass += _TINY
    rate = moment / mass
    ratio = mass / mass[:, [Fate.SAME]]  # [golden, fate]: the likelihood against no change.

    scenario_odds, fate_odds = _scenarios(fears, len(live))
    joint = fate_odds[:, None, :] * ratio  # [scenario, golden, fate]
    per_golden = joint.sum(axis=2)
    log_odds = np.log(scenario_odds) + np.log(per_golden).sum(axis=1)  # Against "every fate is SAME".
    log_total = np.logaddexp.reduce(log_odds)
    chance = max(float(-np.expm1(-log_total)), _TINY)
    fates = np.einsum("s,sgf->gf", np.exp(log_odds - log_total), joint / per_golden[:, :, None])

    harmed = fates[:, Fate.SAME + 1 :].sum(axis=1)
    given_harm = fates / chance
    given_harm[:, Fate.SAME] = np.maximum(0, 1 - harmed / chance)
    columns = (
        harmed,
        (given_harm * rate).sum(axis=1),
        (given_harm * rate) @ KEPT,
        joint[0, :, Fate.BROKEN],
        joint[0, :, Fate.HALVED],
    )
    outlooks = [Outlook(*row) for row in np.column_stack(columns).tolist()]
    return Belief(chance, float(np.exp(min(log_odds[1], 700))), dict(zip(live, outlooks, strict=True)))


def drop_likelihoods(comparisons: Sequence[Comparison], drops: Sequence[float]) -> Floats:
    """[golden, drop]: the log likelihood that a golden lost that share of its rate, against no change."""
    kept = (1.0, *(1 - drop for drop in drops))
    mixture = _mixture([seen.old for seen in comparisons])
    logs: Floats = np.log(np.array([_masses(seen, kept) for seen in comparisons]) @ mixture + _TINY)
    return logs[:, 1:] - logs[:, :1]


def _scenarios(fears: Fears, goldens: int) -> tuple[Floats, Floats]:
    """The prior odds of each scenario, and of each fate within it."""
    breadth = min(1.0, goldens / FULL_SUITE)
    broken, halved = fears.broken / goldens, fears.halved / goldens
    fates = [
        [1.0, broken, halved, 0.0, 0.0],  # Harm, if any, is to single goldens.
        [0.0, broken, halved, 1.0, 0.0],  # Diffuse: everything is somewhat worse.
        [0.5, 0.0, 0.0, 0.0, 0.5],  # Widespread: many goldens stop working together.
    ]
    return np.array([1.0, fears.diffuse * breadth, fears.widespread * breadth]), np.array(fates)


def _mixture(tallies: Sequence[Tally]) -> Floats:
    return _fit_mixture(tuple(sorted(Counter(tallies).items())))


@lru_cache(maxsize=256)
def _fit_mixture(counted: tuple[tuple[Tally, int], ...]) -> Floats:
    """The weight of each shape, by expectation-maximisation on the old commit's replays alone."""
    fit = np.array([_masses(Comparison(tally, Tally(0, 0)), (1.0,))[0] for tally, _ in counted])
    goldens = np.array([count for _, count in counted])
    weights: Floats = _IMAGINED_GOLDENS
    for _ in range(12):
        weights = _IMAGINED_GOLDENS + weights * ((goldens / (fit @ weights)) @ fit)
    return weights / float(weights.sum())


def _likelihood(seen: Comparison, kept: Floats) -> Floats:
    """[share kept, old rate], up to a factor that cancels within a golden."""
    logs = _log_binomial(seen.old, _RATES) + _log_binomial(seen.new, np.outer(kept, _RATES))
    likelihood: Floats = np.exp(logs - logs.max())
    return likelihood


def _log_binomial(tally: Tally, rates: Floats) -> Floats:
    logs: Floats = tally.hits * np.log(rates) + tally.misses * np.log1p(-rates)
    return logs


@lru_cache(maxsize=8192)
def _masses(seen: Comparison, kept: tuple[float, ...]) -> Floats:
    """[share kept, shape]: the likelihood with the old rate integrated out."""
    masses: Floats = _likelihood(seen, np.array(kept)) @ _SHAPES.T
    return masses


@lru_cache(maxsize=8192)
def _integrals(seen: Comparison) -> Floats:
    """[2, fate, shape]: each fate's likelihood, and the same weighted by the old rate."""
    likelihood = _likelihood(seen, KEPT) * (LEAST_RATE[:, None] <= _RATES)
    return np.array([likelihood @ _SHAPES.T, (likelihood * _RATES) @ _SHAPES.T])
