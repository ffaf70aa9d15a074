"""Which replays to run next. Each wave is about the fewest that could settle the question at hand.

No guarantee rests on these choices: a poor plan costs replays or waves, and at worst the budget.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from judging.evidence import Ask, Purpose
from judging.statistics.belief import KEPT, Belief, Fate
from judging.statistics.betting import best_bet

# Each further replay of a golden in one wave is taken to be worth this share of the last. It spreads a
# wave over goldens that look alike, and keeps it on one that stands out.
REPEAT_WORTH = 0.85
# The share of the pairs expected to be needed that one wave asks for. Less means more waves; more means
# more replays wasted when the first few would have settled it.
PAIR_BOLDNESS = 0.7
MAX_PAIRS = 16


def screens(belief: Belief, target: float, room: int) -> Counter[int]:
    """Replays of the new commit that, for a harmless edit, should bring the odds of harm below the target."""
    goldens = list(belief.goldens)
    outlooks = list(belief.goldens.values())
    broken = [outlook.broken_odds for outlook in outlooks]
    halved = [outlook.halved_odds for outlook in outlooks]
    diffuse = belief.diffuse_odds
    halving = [_fading(outlook.old_rate, KEPT[Fate.HALVED]) for outlook in outlooks]
    eroding = [_fading(outlook.old_rate, KEPT[Fate.ERODED]) for outlook in outlooks]
    plan: Counter[int] = Counter()

    def worth(i: int) -> float:
        shared = diffuse * (1 - eroding[i]) * REPEAT_WORTH ** plan[goldens[i]]
        return broken[i] * outlooks[i].old_rate + halved[i] * (1 - halving[i]) + shared

    while plan.total() < room and (not plan or sum(broken) + sum(halved) + diffuse >= target):
        best = max(range(len(goldens)), key=worth)
        plan[goldens[best]] += 1
        broken[best] *= KEPT[Fate.BROKEN]  # One success all but settles it.
        halved[best] *= halving[best]
        diffuse *= eroding[best]
    return plan


def _fading(rate: float, kept: float) -> float:
    """The factor by which one replay of an unharmed golden is planned to shrink the odds of a drop.

    Counting on a success makes for many small waves, and on the average for wasted replays, so this
    counts on half the usual failures.
    """
    failures = (1 - rate) / 2
    return float(kept ** (1 - failures) * ((1 - kept * rate) / (1 - rate)) ** failures)


def staked_pairs(belief: Belief, shortfall: float, room: int) -> list[Ask]:
    """Pairs on the goldens that promise most, enough to multiply the e-value by `shortfall` with luck."""
    bets = {golden: best_bet(seen.old_rate, seen.new_rate) for golden, seen in belief.goldens.items()}
    needed = math.log(shortfall)
    asks: list[Ask] = []
    at_best = expected = 0.0
    for golden in islice(_in_turn({g: bet.growth for g, bet in bets.items()}), min(room // 2, MAX_PAIRS)):
        stake = bets[golden].stake
        asks.append(Ask(golden, Purpose.PAIR, stake))
        at_best += math.log1p(stake)
        expected += bets[golden].growth
        if at_best >= needed and expected >= PAIR_BOLDNESS * needed:
            break
    return asks


def staked_pair(belief: Belief, golden: int) -> Ask:
    outlook = belief.goldens[golden]
    return Ask(golden, Purpose.PAIR, best_bet(outlook.old_rate, outlook.new_rate).stake)


def within(asks: list[Ask], room: int) -> list[Ask]:
    """As many of the asks as the budget has room for, in order."""
    taken = []
    for ask in asks:
        if ask.cost <= room:
            taken.append(ask)
            room -= ask.cost
    return taken


def unstaked_pairs(belief: Belief, count: int, room: int) -> list[Ask]:
    """Pairs to see whether main still gives the answers that the edit changed. No BLOCK rides on them."""
    drops = {golden: seen.old_rate - seen.new_rate for golden, seen in belief.goldens.items()}
    return [Ask(golden, Purpose.PAIR) for golden in islice(_in_turn(drops), min(room // 2, count))]


def _in_turn(worth: Mapping[int, float]) -> Iterator[int]:
    """Goldens without end, each time the one that is worth most."""
    heap = [(-value, golden) for golden, value in worth.items()]
    heapq.heapify(heap)
    while heap:
        value, golden = heap[0]
        heapq.heapreplace(heap, (value * REPEAT_WORTH, golden))
        yield golden
