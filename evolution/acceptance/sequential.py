"""The default rule: a bet, task by task, that the candidate beats the start.

Each dev task gives one margin: the share of its tries that the candidate won, less the share that it lost. Wealth
starts at 1, and each task multiplies it by 1 + stake x margin. If the candidate wins no more often than it loses,
wealth is a supermartingale as tasks are added, and a reverse one as the same tasks are tried again. Either way it
reaches 1/a with probability at most a (Ville's inequality), so the two share the trial's error rate. A task counts once
however often it is tried, which makes the claim one about new tasks, and not only about these.

After k trials that proved nothing, a trial may err with probability alpha / ((k + 1)(k + 2)). Those sum to alpha, and
a trial that succeeds hands its share on (Wiens's fallback procedure).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from evolution.acceptance.trial import Decision, Ruling, Trial
from evolution.scores import Ask, Look
from workspaces.text import plural

STAKES = (0.3, 0.6, 0.9)
"""The wealth is spread over these, since nobody knows how large a gain to expect."""
MOST_REPEATS = 3
_EARLY_SHARE = 0.25
_FIRST_WAVE = 10
_CLEAR = 5.0
"""The wealth at which a candidate is taken to be ahead of the best, or behind it. No guarantee rests on this."""
_WORTH_REPEATING = 3.0


def wealth(margins: Sequence[float]) -> float:
    logs = (sum(math.log1p(stake * margin) for margin in margins) for stake in STAKES)
    return fmean(math.exp(min(log, 700.0)) for log in logs)


def error_share(alpha: float, unproven: int) -> float:
    return alpha / ((unproven + 1) * (unproven + 2))


def fewest_tasks(alpha: float) -> int:
    """With fewer, a candidate could win every task of a run's first trial and still prove nothing."""
    needed = 1 / ((1 - _EARLY_SHARE) * error_share(alpha, 0))
    return next(count for count in range(1, 2000) if wealth([1.0] * count) >= needed)


def decide(trial: Trial, tasks: Sequence[str], look: Look, alpha: float) -> Ruling:
    share = error_share(alpha, trial.unproven)
    for count, repeats in _looks(len(tasks), trial.repeats):
        is_whole = count == len(tasks)
        sides = dict.fromkeys((trial.candidate, trial.start, trial.best))
        seen = look([Ask(side, task, repeat) for task in tasks[:count] for repeat in range(repeats) for side in sides])
        over_start, over_best = (_differences(seen, trial.candidate, side) for side in (trial.start, trial.best))
        margins, against_best = _margins(over_start), _margins(over_best)
        lead = fmean([fmean(each) for each in over_best] or [0.0])
        proven = wealth(margins) >= 1 / (share * (1 - _EARLY_SHARE if is_whole else _EARLY_SHARE))
        is_ahead = lead > 0 and (is_whole or wealth(against_best) >= _CLEAR)
        if proven and is_ahead:
            return Ruling(decision=Decision.PROMOTE, reason=_tally(margins, "the start"), proven=True)
        if wealth([-margin for margin in against_best]) >= _CLEAR:
            return Ruling(decision=Decision.DROP, reason=_tally(against_best, _rival(trial)), proven=proven)
        if is_whole and (proven or wealth(margins) < _WORTH_REPEATING):
            break
    if proven:
        reason = f"{_tally(against_best, 'the best so far')} It beats the start, but is not ahead of the best."
    else:
        reason = f"{_tally(margins, 'the start')} That could be chance."
    return Ruling(decision=Decision.KEEP if lead >= 0 or proven else Decision.DROP, reason=reason, proven=proven)


def _looks(tasks: int, repeats: int) -> Iterator[tuple[int, int]]:
    count = _FIRST_WAVE
    while count < tasks:
        yield count, 1
        count += max(_FIRST_WAVE, count // 2)
    yield from ((tasks, times) for times in range(1, repeats + 1))


def _differences(seen: Mapping[Ask, float], candidate: str, rival: str) -> list[list[float]]:
    by_task: dict[str, list[float]] = {}
    for ask in sorted(seen):
        if ask.candidate == candidate and (other := ask._replace(candidate=rival)) in seen:
            by_task.setdefault(ask.task, []).append(seen[ask] - seen[other])
    return list(by_task.values())


def _margins(differences: Sequence[Sequence[float]]) -> list[float]:
    return [fmean((difference > 0) - (difference < 0) for difference in task) for task in differences]


def _rival(trial: Trial) -> str:
    return "the start" if trial.best == trial.start else "the best so far"


def _tally(margins: Sequence[float], rival: str) -> str:
    won, lost = sum(margin > 0 for margin in margins), sum(margin < 0 for margin in margins)
    return f"Against {rival}, it did better on {won} of {plural(len(margins), 'dev task')} and worse on {lost}."
