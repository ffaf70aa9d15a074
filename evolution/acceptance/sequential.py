"""The default rule: a paired test on the dev split, in waves, that the candidate beats the start.

Each task gives one margin: the tries that the candidate won, less those that it lost. A task counts once however often
it is tried, which makes the claim one about new tasks and not only about these. The trial's error rate is divided
among its looks:

- While tasks are being added, a bet. Wealth starts at 1, and each task multiplies it by 1 + stake x margin. If the
  candidate wins no more often than it loses, that reaches 1/a with probability at most a (Ville's inequality).
- With every task in, the exact sign-flip test, which needs far less evidence than a bet does.
- If that leaves it in doubt and the budget allows, the same after more tries.

The same bet, turned round, drops a candidate that is losing to the best.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from evolution.acceptance.trial import Decision, Ruling, Trial
from evolution.scores import Ask, Look
from workspaces.text import plural

STAKES = (0.3, 0.6, 0.9)
"""The wealth is spread over these, since nobody knows how large a gain to expect."""
MOST_REPEATS = 3
INTERIM_SHARE = 0.25
"""Of the error rate that the run has left, for any trial but its last."""
_BET_SHARE, _FIRST_PASS_SHARE = 0.1, 0.3
_FIRST_WAVE = 10
_CLEAR = 5.0
"""The wealth at which a candidate is taken to be ahead of the best, or behind it. No guarantee rests on this."""
_WORTH_REPEATING = 0.3
_EXACT_TASKS = 300


def wealth(margins: Sequence[int]) -> float:
    logs = (sum(math.log1p(stake * margin) for margin in margins) for stake in STAKES)
    return fmean(math.exp(min(log, 700.0)) for log in logs)


def chance_of(margins: Sequence[int]) -> float:
    """That the margins would sum to as much or more, were each as likely to have had the other sign."""
    sizes = [abs(margin) for margin in margins if margin]
    if len(sizes) > _EXACT_TASKS:
        return math.erfc((sum(margins) - 1) / math.sqrt(2 * sum(size**2 for size in sizes))) / 2
    ways = Counter({0: 1})
    for size in sizes:
        ways += Counter({total + size: count for total, count in ways.items()})
    won = sum(margin for margin in margins if margin > 0)
    return sum(count for total, count in ways.items() if total >= won) / 2 ** len(sizes)


def fewest_tasks(alpha: float) -> int:
    """With fewer, a candidate could win every task of a run's first trial and still prove nothing."""
    return math.ceil(-math.log2(alpha * INTERIM_SHARE * (1 - _BET_SHARE)))


def decide(trial: Trial, tasks: Sequence[str], look: Look) -> Ruling:
    proven = False
    for count, repeats, share in _looks(len(tasks), trial.repeats):
        is_whole = count == len(tasks)
        sides = dict.fromkeys((trial.candidate, trial.start, trial.best))
        seen = look([Ask(side, task, repeat) for task in tasks[:count] for repeat in range(repeats) for side in sides])
        over_start, over_best = (_differences(seen, trial.candidate, side) for side in (trial.start, trial.best))
        margins, against_best = _margins(over_start), _margins(over_best)
        lead = fmean([fmean(each) for each in over_best] or [0.0])
        chance = chance_of(margins) if is_whole else 1 / wealth(margins)
        proven = proven or chance <= share * trial.error_rate
        if proven and lead > 0 and (is_whole or wealth(against_best) >= _CLEAR):
            return Ruling(decision=Decision.PROMOTE, reason=_tally(margins, "the start"), proven=True)
        if repeats == 1 and wealth([-margin for margin in against_best]) >= _CLEAR:
            return Ruling(decision=Decision.DROP, reason=_tally(against_best, _rival(trial)), proven=proven)
        if is_whole and not proven and chance > _WORTH_REPEATING:
            break
    if proven:
        reason = f"{_tally(against_best, 'the best so far')} It beats the start, but is not ahead of the best."
    else:
        reason = f"{_tally(margins, 'the start')} That could be chance."
    return Ruling(decision=Decision.KEEP if lead >= 0 or proven else Decision.DROP, reason=reason, proven=proven)


def _looks(tasks: int, repeats: int) -> Iterator[tuple[int, int, float]]:
    """How many tasks, how many tries of each, and the share of the error rate. The bet's looks have one share."""
    count = _FIRST_WAVE
    while count < tasks:
        yield count, 1, _BET_SHARE
        count += max(_FIRST_WAVE, count // 2)
    left = 1 - _BET_SHARE if tasks > _FIRST_WAVE else 1.0
    if repeats > 1:
        yield tasks, 1, _FIRST_PASS_SHARE
        left -= _FIRST_PASS_SHARE
    yield tasks, repeats, left


def _differences(seen: Mapping[Ask, float], candidate: str, rival: str) -> list[list[float]]:
    by_task: dict[str, list[float]] = {}
    for ask in sorted(seen):
        if ask.candidate == candidate and (other := Ask(rival, ask.task, ask.repeat)) in seen:
            by_task.setdefault(ask.task, []).append(seen[ask] - seen[other])
    return list(by_task.values())


def _margins(differences: Sequence[Sequence[float]]) -> list[int]:
    return [sum((difference > 0) - (difference < 0) for difference in task) for task in differences]


def _rival(trial: Trial) -> str:
    return "the start" if trial.best == trial.start else "the best so far"


def _tally(margins: Sequence[int], rival: str) -> str:
    won, lost = sum(margin > 0 for margin in margins), sum(margin < 0 for margin in margins)
    return f"Against {rival}, it did better on {won} of {plural(len(margins), 'dev task')} and worse on {lost}."
