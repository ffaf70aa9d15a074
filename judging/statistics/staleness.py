"""When a golden's cached history no longer describes main, because the model or the world has changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod

import numpy as np

from judging.evidence import History, Outcome, Waves, pairs_in

Fresh = dict[int, list[Outcome]]

LEAST_REPLAYS = 3  # Fresh ones, before a golden's history is dropped.
LEAST_GOLDENS = 5  # Falling short, before every history is dropped. Fewer can be checked one by one.
# How unlikely the fresh replays must be, given the history. A false alarm only costs a calibration.
SURPRISE = 0.02


def stale_goldens(history: History, waves: Waves) -> tuple[int, ...]:
    """Goldens whose history this edit's replays of the old commit contradict."""
    # Earlier waves are tested again so that the finding stands once it has been acted on.
    paired = [end for end, wave in enumerate(waves, 1) if pairs_in([wave])]
    if any(_all_moved(history, _fresh([pairs_in(waves[:end])])) for end in paired):
        return tuple(golden for golden in sorted(history) if history[golden])
    fresh = _fresh(waves)
    return tuple(golden for golden in sorted(fresh) if _moved(history[golden], fresh[golden]))


def _fresh(waves: Waves) -> Fresh:
    fresh: Fresh = defaultdict(list)
    for wave in waves:
        for seen in wave:
            if seen.old is not None:
                fresh[seen.ask.golden].append(seen.old)
    return fresh


def _moved(past: Sequence[Outcome], fresh: Sequence[Outcome]) -> bool:
    """Whether some outcome has become far more common, and by more than chance."""
    if not past or len(fresh) < LEAST_REPLAYS:
        return False
    return any(
        fresh.count(outcome) / len(fresh) - past.count(outcome) / len(past) >= 0.5
        and _tail(outcome, [(past, fresh)]) <= SURPRISE
        for outcome in Outcome
    )


def _all_moved(history: History, fresh: Fresh) -> bool:
    """Whether main fell short on several goldens at once, which casts doubt on those not replayed."""
    samples = [(history[golden], outcomes) for golden, outcomes in fresh.items() if history[golden]]
    return any(
        sum(outcome in outcomes for _, outcomes in samples) >= LEAST_GOLDENS and _tail(outcome, samples) <= SURPRISE
        for outcome in (Outcome.FAIL, Outcome.UNCERTAIN)
    )


def _tail(outcome: Outcome, samples: Iterable[tuple[Sequence[Outcome], Sequence[Outcome]]]) -> float:
    """The chance, going by each (past, fresh) sample's past, of the outcome turning up this often in all."""
    chances, seen = np.ones(1), 0
    for past, fresh in samples:
        chances = np.convolve(chances, _forecast(past.count(outcome), len(past), len(fresh)))
        seen += fresh.count(outcome)
    return float(chances[seen:].sum())


@lru_cache(maxsize=1024)
def _forecast(count: int, total: int, draws: int) -> tuple[float, ...]:
    """The beta-binomial chance of 0 to `draws` more, after `count` in `total`, from Jeffreys' prior."""
    a, b = count + 0.5, total - count + 0.5
    chances = [prod((b + i) / (a + b + i) for i in range(draws))]
    for k in range(draws):
        chances.append(chances[-1] * (draws - k) / (k + 1) * (a + k) / (b + draws - k - 1))
    return tuple(chances)
