"""The odds of each explanation for a golden that an edit fails, given replays on parts of the edit."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

Part = tuple[int, ...]
Floats = NDArray[np.float64]

PAIRS_UP_TO = 40  # Hunks. Beyond it there are too many pairs to list, and too few replays to find one.
RANDOM_PARTS = 16


class Story(IntEnum):
    ONE = 0
    EITHER = 1  # Two hunks, each harmful.
    BOTH = 2  # Two hunks, harmful only together.
    ONE_OR_OTHERS = 3  # This hunk is harmful, and so are others that the story leaves unnamed.
    ONE_WITH_OTHERS = 4
    ALWAYS = 5  # The old files fail too by now.
    NEVER = 6  # The golden failed by chance.


_PRIOR = np.array([0.66, 0.1, 0.06, 0.03, 0.02, 0.03, 0.1])
# A healthy golden's pass rate, and the share of it that harm leaves, each with its prior.
_HEALTHY = {0.98: 0.65, 0.85: 0.17, 0.65: 0.11, 0.4: 0.07}
_LEFT = {0.005: 0.9, 0.3: 0.1}
_RATES = np.array([(rate, rate * left, p * q) for rate, p in _HEALTHY.items() for left, q in _LEFT.items()])


class Blame:
    def __init__(self, hunks: int, seen: Sequence[tuple[Part, bool]]) -> None:
        """`seen` holds each replay's hunks, and whether it failed."""
        self._hunks, self._replays = hunks, len(seen)
        pairs = list(combinations(range(hunks), 2)) if hunks <= PAIRS_UP_TO else []
        lone = [Story.ONE, *([Story.ONE_OR_OTHERS, Story.ONE_WITH_OTHERS] if hunks > 2 else [])]
        stories = [(story, hunk, hunk) for story in lone for hunk in range(hunks)]
        stories += [(story, *pair) for story in (Story.EITHER, Story.BOTH) for pair in pairs]
        stories += [(Story.ALWAYS, -1, -1), (Story.NEVER, -1, -1)]
        self._story, self._first, self._second = np.array(stories).T

        prior = _PRIOR[self._story] / np.bincount(self._story)[self._story]
        self._odds = np.outer(prior, _RATES[:, 2])  # By story, then by rates.
        self._odds /= self._odds.sum()
        for part, failed in sorted(seen):  # Sorted, so that rounding cannot depend on which finished first.
            passing = self._passing([part])[0]
            self._odds *= 1 - passing if failed else passing
            self._odds /= self._odds.sum()
        self._chances = self._odds.sum(axis=1)
        self.ranking = sorted(range(hunks), key=lambda hunk: -round(self.chance_at_fault((hunk,)), 9))

    def chance_at_fault(self, part: Part) -> float:
        """The chance that every one of these hunks has a share in the harm."""
        named = np.all([(self._first == hunk) | (self._second == hunk) for hunk in part], axis=0)
        return float(self._chances[named].sum())

    def chance_only(self, part: Part) -> float:
        """The chance that these hunks, and no others, do the harm."""
        named = (self._first == part[0]) & (self._second == part[-1]) & (self._story <= Story.BOTH)
        return float(self._chances[named].sum())

    def best_parts(self, count: int) -> list[Part]:
        """The parts whose replays, taken together, should say most about which story is true."""
        parts = self._candidates()
        passing = self._passing(parts)
        outcomes = np.stack([passing, 1 - passing], axis=1)
        branches = self._odds[None]  # The odds, split by how the parts chosen so far may turn out.
        chosen = []
        for _ in range(count):
            joint = np.einsum("bsr,posr->pbos", branches, outcomes)
            doubt = -(joint * np.log(joint / joint.sum(axis=3, keepdims=True) + 1e-300)).sum(axis=(1, 2, 3))
            best = int(doubt.round(9).argmin())
            chosen.append(parts[best])
            branches = np.concatenate([branches * outcome for outcome in outcomes[best]])
        return chosen

    def _candidates(self) -> list[Part]:
        ranking, rng = self.ranking, Random(self._replays)
        sizes = sorted({0, *(round(1.5**power) for power in range(14))})
        picks = [ranking[:size] for size in sizes] + [[hunk] for hunk in ranking[:4]]
        picks += [rng.sample(ranking, self._hunks // 2) for _ in range(RANDOM_PARTS)]
        picks += [list(set(ranking).difference(pick)) for pick in picks]
        return list(dict.fromkeys(tuple(sorted(pick)) for pick in picks))

    def _passing(self, parts: Sequence[Part]) -> Floats:
        """The chance of a pass, by part, story and rates."""
        held = np.zeros((len(parts), self._hunks))
        for row, part in zip(held, parts, strict=True):
            row[list(part)] = 1
        first, second = held[:, self._first], held[:, self._second]
        others = (held.sum(axis=1, keepdims=True) - first) / (self._hunks - 1)
        either, both = np.maximum(first, second), first * second
        # Unnamed hunks count as two, each as likely to be in the part as any other hunk.
        or_others, with_others = np.maximum(first, 1 - (1 - others) ** 2), first * others**2
        harmed = np.choose(self._story, [first, either, both, or_others, with_others, 1.0, 0.0])[..., None]
        return harmed * _RATES[:, 1] + (1 - harmed) * _RATES[:, 0]
