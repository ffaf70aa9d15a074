"""Drops that no single verdict could see, found by pooling every replay of main across edits.

`watch` keeps no state, and its false alarms are bounded over a whole stream of calls, not for each one.
docs/erosion.md gives the method, its guarantees and its blind spots.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judging.statistics.changepoints import Place, Series

# The chances of ever raising a false alarm: about any one golden, and about all together.
GOLDEN_ALPHA = 0.04
POOLED_ALPHA = 0.01
# Given enough replays, any bias in which edits merge would look like a drop. Smaller ones are left alone.
LEAST_GOLDEN_DROP = 0.1
LEAST_POOLED_DROP = 0.02
FURTHER = math.log(20)  # Log odds for a second step or a recovery. Neither raises an alarm, so it is low.
CREDIBILITY = 0.95  # Of the range of merges named.
ACQUITTAL = 0.8  # How sure it must be that the drop fell within one commit before no merge is blamed.
APART = 0.25  # How much further than the rest a golden must fall to keep an alarm of its own beside theirs.

BASELINE = 40  # Replays that a golden needs on record before a partial drop of it is likely to be caught.


@dataclass(frozen=True)
class Sample:
    merge: int  # The position in main's history of the commit that was replayed.
    golden: int
    passed: bool
    scheduled: bool


@dataclass(frozen=True)
class Alarm:
    golden: int | None  # None is all goldens together.
    first_merge: int
    last_merge: int  # Inclusive.
    before: float
    after: float
    unchanged_main: bool  # The rate fell between replays of one commit, which both merges then name.


def watch(samples: Sequence[Sample]) -> list[Alarm]:
    """The drops that still stand: the pooled one first, if any, then single goldens' by id.

    `samples` are in time order. A retired golden cannot recover, so leave its samples out to end its alarm.
    """
    if not samples:
        return []
    ids, series = _in_history_order(samples)
    by_golden = np.split(series.golden.argsort(kind="stable"), np.bincount(series.golden).cumsum()[:-1])
    each = [series[rows] for rows in by_golden]
    bar = math.log(len(ids) / GOLDEN_ALPHA)
    found = (_alarm(golden, own, bar, LEAST_GOLDEN_DROP) for golden, own in zip(ids, each, strict=True))
    alarms = [alarm for alarm in found if alarm]
    if pooled := _pooled_alarm(series, each):
        kept = pooled.after / pooled.before
        return [pooled, *(alarm for alarm in alarms if alarm.after < kept * alarm.before - APART)]
    return alarms


def _in_history_order(samples: Sequence[Sample]) -> tuple[list[int], Series]:
    ids, golden = np.unique([sample.golden for sample in samples], return_inverse=True)
    series = Series(
        merge=np.array([sample.merge for sample in samples], dtype=np.int64),
        golden=golden,
        passed=np.array([sample.passed for sample in samples], dtype=np.int64),
        scheduled=np.array([sample.scheduled for sample in samples], dtype=np.int64),
    )
    # A replay of an older commit can finish after main has moved on.
    return ids.tolist(), series[series.merge.argsort(kind="stable")]


def _pooled_alarm(series: Series, each: Sequence[Series]) -> Alarm | None:
    """A drop counts as everyone's only if it is still there without the tenth that fell most clearly."""
    bar = -math.log(POOLED_ALPHA)
    if len(each) < 3 or not (alarm := _alarm(None, series, bar, LEAST_POOLED_DROP)):
        return None
    worst = np.argsort([-own.drop.log_odds for own in each])[: math.ceil(len(each) / 10)]
    rest = series[~np.isin(series.golden, worst)]
    return alarm if _standing_drop(rest, FURTHER, LEAST_POOLED_DROP) else None


def _alarm(golden: int | None, series: Series, bar: float, least: float) -> Alarm | None:
    fallen = _standing_drop(series, bar, least)
    if fallen is None:
        return None
    first_cut, first = _outermost_step(fallen, earliest=True)
    last_cut, last = _outermost_step(fallen, earliest=False)
    before, after = fallen.rates(first_cut, last_cut)
    if before - after < least:  # The goldens seen before the first step are not those seen after the last.
        before, after = fallen.rates(fallen.drop.cut, fallen.drop.cut)
    merges = (first.first_merge, first.last_merge, last.first_merge, last.last_merge)
    return Alarm(golden, min(merges), max(merges), before, after, first == last and first.within_commit)


def _standing_drop(series: Series, bar: float, least: float) -> Series | None:
    """The replays that show a drop not since made good, if there is one."""
    while True:
        if series.drop.log_odds >= bar:
            cut = series.drop.cut
            since = series[cut:]
            if since.rise.log_odds < FURTHER and since.drop.log_odds > 0:
                since = since[: since.drop.cut]  # A second drop would hide a recovery before it.
            recovery = since.rise
            if recovery.log_odds < FURTHER:
                before, after = series.rates(cut, cut)
                return series if before - after >= least else None
            # Without the dip, what is left shows whether the recovery was whole.
            series = series[np.r_[:cut, cut + recovery.cut : len(series)]]
        elif series.rise.log_odds >= bar:
            series = series[series.rise.cut :]  # The better rate is now the one to keep.
        else:
            return None


def _outermost_step(series: Series, *, earliest: bool) -> tuple[int, Place]:
    """The cut and place of a drop's first or last step. Erosion has many, and the clearest is mid-slope."""
    offset = 0
    while True:
        cut = series.drop.cut
        side = series[:cut] if earliest else series[cut:]
        if side.drop.log_odds < FURTHER:
            return offset + cut, series.place(CREDIBILITY, ACQUITTAL)
        series, offset = side, offset + (0 if earliest else cut)
