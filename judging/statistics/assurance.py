"""What the replays of an edit ruled out, and how to say so."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from judging.evidence import Outcome, Record
from judging.statistics.belief import drop_likelihoods

# A drop is ruled out when the replays are this many times likelier without it. An edit that has such a
# drop yields that ratio at most one time in this many, however long the gate chose to go on.
LIKELIER = 10
_DROPS = tuple(percent / 100 for percent in range(5, 55, 5))


@dataclass(frozen=True)
class RuledOut:
    """Holds only numbers, so `RuledOut(**asdict(it))` survives JSON. The default claims nothing."""

    goldens: int = 0  # Those that main reproduces.
    not_broken: int = 0  # How many of them passed with the edit.
    not_halved: int = 0  # How many of them were shown not to have lost half their rate.
    diffuse_drop: float | None = None  # The least share ruled out as lost by all of them, if up to a half.


def rule_out(records: Mapping[int, Record]) -> RuledOut:
    """What the replays show about the given goldens, which are those that count."""
    if not records:
        return RuledOut()
    logs = drop_likelihoods([record.passing for record in records.values()], _DROPS)
    bar = -math.log(LIKELIER)
    diffuse = None
    for drop, log_ratio in zip(reversed(_DROPS), logs.sum(axis=0)[::-1], strict=True):
        if log_ratio > bar:
            break
        diffuse = drop
    return RuledOut(
        goldens=len(records),
        not_broken=sum(Outcome.PASS in record.new for record in records.values()),
        not_halved=int((logs[:, -1] <= bar).sum()),
        diffuse_drop=diffuse,
    )


def describe(ruled_out: RuledOut) -> str:
    """One sentence for the page of a PASS."""
    total, working, steady = ruled_out.goldens, ruled_out.not_broken, ruled_out.not_halved
    if not working:
        return "The replays ruled out no harm."
    claims = [f"a complete break of {_some(working, total)}"]
    if steady:
        claims.append(f"a halved pass rate on {_some(steady, total)}")
    if ruled_out.diffuse_drop is not None:
        claims.append(f"an overall fall in pass rates of {ruled_out.diffuse_drop:.0%} or more")
    gaps = []
    if working < total:
        gaps.append(f"a break of the {_count(total - working, 'flaky golden')} that did not pass")
    if steady < total:
        gaps.append(f"{'any other' if steady else 'a'} golden failing only some of the time")
    if ruled_out.diffuse_drop is None:
        gaps.append("an overall fall in pass rates")
    left = _listed(gaps, "or") if gaps else "anything smaller"
    return f"The replays ruled out {_listed(claims, 'and')}, but not {left}."


def _some(count: int, total: int) -> str:
    if count < total:
        return f"{count} of the {total} goldens"
    return "the one golden" if total == 1 else f"any of the {total} goldens"


def _count(count: int, noun: str) -> str:
    return noun if count == 1 else f"{count} {noun}s"


def _listed(parts: list[str], word: str) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} {word} {parts[-1]}"
