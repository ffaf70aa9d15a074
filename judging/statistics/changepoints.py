"""Where a run of replays changed its pass rate, and how strong the evidence is that it did.

A cut is the gap between two replays that follow each other. Each cut gets a share of a prior that sums
to at most 1 however long the run grows, so that the evidence may be read after every replay.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

PRIOR = (1.0, 0.5)  # The beta prior of a pass rate. It leans high, since goldens were blessed.
HORIZON = 50  # The merges that get half of the prior over cuts. Later ones need slowly more evidence.
# Beside one merge, how likely a change is during one replay of every golden on an unchanged commit.
SCHEDULED_WEIGHT = 0.2
UNSCHEDULED_WEIGHT = 0.02  # The replays that let an edit merge were picked for passing, so they acquit less.
SLOPE_PRICE = 0.5  # Log odds by which a slope must fit better than a step to be named instead.
STAKES = np.array([[0.1], [0.25], [0.6], [1.5], [3.0]])  # Pooled shifts in the odds of passing, as logs.


@dataclass(frozen=True)
class Finding:
    log_odds: float  # For a change in one direction, against none.
    cut: int  # The likeliest number of replays before it.


@dataclass(frozen=True)
class Place:
    first_merge: int
    last_merge: int
    within_commit: bool


@dataclass(frozen=True)
class Series:
    """Replays in history order. Goldens are numbered from 0, and each is compared only with itself."""

    merge: Ints
    golden: Ints
    passed: Ints
    scheduled: Ints

    def __getitem__(self, part: slice | Ints | NDArray[np.bool_]) -> "Series":
        return Series(self.merge[part], self.golden[part], self.passed[part], self.scheduled[part])

    def __len__(self) -> int:
        return len(self.merge)

    @cached_property
    def goldens(self) -> int:
        return int(np.count_nonzero(np.bincount(self.golden)))

    @property
    def drop(self) -> Finding:
        return self._findings[0]

    @property
    def rise(self) -> Finding:
        return self._findings[1]

    def rates(self, cut: int, resume: int) -> tuple[float, float]:
        """The pass rates before `cut` and from `resume` on, over the same goldens in the same mix."""
        (early, early_hits), (late, late_hits) = self._tally(slice(cut)), self._tally(slice(resume, None))
        both = early * late > 0
        if not both.any():
            return 0.0, 0.0
        weights = (early * late)[both] / (early + late)[both]
        return (
            float(weights @ (early_hits[both] / early[both]) / weights.sum()),
            float(weights @ (late_hits[both] / late[both]) / weights.sum()),
        )

    def place(self, credibility: float, certainty: float) -> Place:
        """The merges that hold the drop, or the one commit that holds it with at least this `certainty`."""
        chances = self._cut_chances(self.drop.cut)
        chances = self._cut_chances(int(chances.argmax()) + 1)  # A better cut gives better rates.
        earlier, later = self.merge[:-1], self.merge[1:]
        commit = int(later[chances.argmax()])
        if chances[(earlier == commit) & (later == commit)].sum() >= certainty:
            return Place(commit, commit, within_commit=True)
        tail = (1 - credibility) / 2
        first, last = np.searchsorted(chances.cumsum(), [tail, 1 - tail])
        # Merges that fell between two replays are all suspects.
        first_merge, last_merge = int(min(earlier[first] + 1, later[first])), int(later[last])
        if last_merge == self.merge[0]:  # No replay came before the first commit, so it cannot be blamed.
            return Place(last_merge, last_merge, within_commit=True)
        reach = self._slope_reach(commit)
        return Place(
            max(min(first_merge, commit - reach), int(self.merge[0]) + 1),
            min(max(last_merge, commit + reach), int(self.merge[-1])),
            within_commit=False,
        )

    @cached_property
    def _findings(self) -> tuple[Finding, Finding]:
        if not 0 < self.passed.sum() < len(self):
            return Finding(-math.inf, 0), Finding(-math.inf, 0)
        falling, rising = self._one_golden() if self.goldens == 1 else self._pooled()
        return _summed(falling + self._log_prior), _summed(rising + self._log_prior)

    @cached_property
    def _log_prior(self) -> Floats:
        merges = self.merge[1:] - self.merge[:-1]
        scheduled = self.scheduled[1:] & self.scheduled[:-1]
        idle = np.where(scheduled, SCHEDULED_WEIGHT, UNSCHEDULED_WEIGHT) / self.goldens
        steps = np.where(merges, merges, idle)
        clock = HORIZON + steps.cumsum()
        return np.log(HORIZON * steps / (clock * (clock - steps)))

    def _one_golden(self) -> tuple[Floats, Floats]:
        """At each cut, the log Bayes factor of two rates against one: where it fell, and where it rose."""
        count, total = len(self), int(self.passed.sum())
        seen, hits = np.arange(1, count), self.passed.cumsum()[:-1]
        a, b, both = _rising_factorials(1 << count.bit_length())
        factor = a[hits] + b[seen - hits] - both[seen]
        factor += a[total - hits] + b[count - seen - total + hits] - both[count - seen]
        factor -= a[total] + b[count - total] - both[count]
        fell = hits * count > total * seen
        return np.where(fell, factor, -np.inf), np.where(fell, -np.inf, factor)

    def _pooled(self) -> tuple[Floats, Floats]:
        """The same from a Mantel-Haenszel score, which adding or retiring a golden does not move."""
        counts, hits = self._tally(slice(None))
        count = counts[self.golden]
        rate = hits[self.golden] / count
        order = self.golden.argsort(kind="stable")
        earlier = np.empty(len(self))  # Replays of the same golden before each one.
        earlier[order] = np.arange(len(self)) - (counts.cumsum() - counts)[self.golden[order]]
        surplus = (self.passed - rate).cumsum()[:-1]
        # A cut with m replays of a golden before it and n after compares about mn / (m + n) of them.
        compared = (count - 2 * earlier - 1) / np.maximum(count - 1, 1)
        # The binomial's cumulant, not the normal's: a steady agent's rare failures have the heavier tail.
        rare = np.minimum(hits, counts - hits) / np.maximum(counts, 1)
        cumulant = np.log1p(rare * np.expm1(STAKES)) - rare * STAKES
        price = (cumulant[:, self.golden] * compared).cumsum(axis=1)[:, :-1] + math.log(2 * len(STAKES))
        return _log_sum(STAKES * surplus - price), _log_sum(-STAKES * surplus - price)

    def _cut_chances(self, near: int) -> Floats:
        """The posterior over cuts, given the rates on either side of one that is about right."""
        before, after = self.rates(near, near)
        counts, hits = self._tally(slice(near))
        old = (hits + 0.5) / (counts + 1)
        if self.goldens == 1:
            new = np.full_like(old, (self.passed[near:].sum() + 0.5) / (len(self) - near + 1))
        else:
            # Fitted to both sides, or each golden's luck before the cut would hold the cut in place.
            kept = min(max(after, 0.01) / max(before, 0.01), 0.999)
            late, late_hits = self._tally(slice(near, None))
            old = np.minimum((hits + late_hits + 0.5) / (counts + kept * late + 1), 1 - 0.5 / (counts + 1))
            new = kept * old
        gain = np.where(self.passed, np.log(old / new)[self.golden], np.log((1 - old) / (1 - new))[self.golden])
        score = gain.cumsum()[:-1] + self._log_prior
        return np.exp(score - _log_sum(score))

    def _slope_reach(self, centre: int) -> int:
        """The merges on either side over which a slope fits best, or 0 if a step at `centre` does as well."""
        counts, hits = self._tally(slice(None))
        count = counts[self.golden]
        rate = hits[self.golden] / count

        def fit(reach: int) -> float:
            fallen = np.clip((self.merge - centre + reach + 1) / (2 * reach + 1), 0, 1)
            fallen -= np.bincount(self.golden, fallen)[self.golden] / count
            variance = float((rate * (1 - rate) * fallen**2).sum())
            score = max(0.0, float((fallen * (rate - self.passed)).sum()))
            return score**2 / (2 * variance) - (SLOPE_PRICE if reach else 0) if variance else 0.0

        span = int(self.merge[-1] - self.merge[0])
        return max([0, *(2**power for power in range(1, span.bit_length()))], key=fit)

    def _tally(self, part: slice) -> tuple[Ints, Floats]:
        """Replays and passes, by golden."""
        size, golden = int(self.golden.max()) + 1, self.golden[part]
        return np.bincount(golden, minlength=size), np.bincount(golden, self.passed[part], size).astype(float)


def _summed(log_odds: Floats) -> Finding:
    best = int(log_odds.argmax())
    return Finding(float(_log_sum(log_odds)) if log_odds[best] > -math.inf else -math.inf, best + 1)


def _log_sum(logs: Floats) -> Floats:
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))


@lru_cache
def _rising_factorials(size: int) -> Floats:
    """Logs of x(x+1)...(x+n-1), for x each of the prior's numbers and their sum: beta functions by look-up."""
    terms = np.log(np.array([[PRIOR[0]], [PRIOR[1]], [sum(PRIOR)]]) + np.arange(size))
    return np.hstack([np.zeros((3, 1)), terms.cumsum(axis=1)])
