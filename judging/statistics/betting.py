"""The e-process behind BLOCK: a bet, pair by pair, that the new commit fails more than the old.

Wealth starts at 1 and each pair multiplies it by 1 + stake x score. If no golden fails more often on the
new commit, the score's expectation is at most 0, so wealth is a nonnegative supermartingale and reaches
1/alpha with probability at most alpha (Ville's inequality). That needs only that each pair is fresh and
that its golden and stake were fixed before it ran. How well they were chosen affects only the cost.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from judging.evidence import Observation, Outcome

# One lost pair must not end the game. Five wins at this stake still pass 1/0.05, as they would at 1.
MAX_STAKE = 0.9


def score(pair: Observation, on: Outcome = Outcome.FAIL) -> int:
    """+1 if only the new commit had the outcome, -1 if only the old one did, else 0.

    PASS and UNCERTAIN are alike here on both sides. Were (UNCERTAIN, FAIL) a win and (FAIL, UNCERTAIN) a
    tie, an unchanged agent would make money.
    """
    return (pair.new == on) - (pair.old == on)


def e_value(pairs: Iterable[Observation]) -> float:
    log_wealth = sum(math.log1p(pair.ask.stake * score(pair)) for pair in pairs)
    return math.exp(min(max(log_wealth, -700.0), 700.0))  # Stays a positive, finite float.


@dataclass(frozen=True)
class Bet:
    stake: float
    growth: float  # The expected gain in log wealth from one pair.


def best_bet(old_rate: float, new_rate: float) -> Bet:
    """The Kelly bet on a golden that avoids failing at these rates."""
    win, loss = old_rate * (1 - new_rate), new_rate * (1 - old_rate)
    if win <= loss:
        return Bet(0.0, 0.0)
    stake = min(MAX_STAKE, (win - loss) / (win + loss))
    return Bet(stake, win * math.log1p(stake) + loss * math.log1p(-stake))
