"""Measures the search for a harmful hunk on simulated agents, and prints Markdown: `python -m bench.culprit`."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from random import Random
from statistics import fmean

from bench.gate_agents import Agent, noisy, steady
from bench.report import Target, conclude, say, table
from judging.bisection import Culprit, Probe, Trial, next_step

HUNKS = 8
BUDGET = 20
TARGET = 0.95


@dataclass(frozen=True)
class Case:
    name: str
    guilty: int
    harms: Callable[[Iterable[bool]], bool] = any  # From which of the guilty hunks a replay holds.
    left: float = 0.0  # The share of the golden's pass rate that the harm leaves.
    faults: float = 0.0


ONE = Case("One harmful hunk", 1)
CASES = (
    ONE,
    Case("One, and a tenth of replays fault", 1, faults=0.1),
    Case("One that leaves 30% of the pass rate", 1, left=0.3),
    Case("Two, each harmful", 2),
    Case("Two, harmful only together", 2, all),
    Case("Three, each harmful", 3),
    Case("None: the golden failed by chance", 0),
    Case("None: the old files fail too", 0, all),
)


@dataclass(frozen=True)
class Search:
    guilty: frozenset[int]
    named: frozenset[int]
    replays: int
    waves: int

    @property
    def result(self) -> str:
        if not self.named:
            return "gave up"
        return "named" if self.named == self.guilty else "in part" if self.named < self.guilty else "wrong"


@cache  # Most searches see the same answers.
def step_after(trials: tuple[Trial, ...]) -> tuple[Probe, ...] | Culprit | None:
    return next_step(HUNKS, [0], trials, BUDGET)


def search(case: Case, agent: Agent, rng: Random) -> Search:
    rate, guilty = agent(rng), frozenset(rng.sample(range(HUNKS), case.guilty))

    def replay(probe: Probe) -> Trial:
        harmed = case.harms(hunk in probe.hunks for hunk in guilty)
        failed = rng.random() >= rate * (case.left if harmed else 1)
        return Trial(probe, None if rng.random() < case.faults else failed)

    trials: tuple[Trial, ...] = ()
    waves = 0
    while isinstance(step := step_after(trials), tuple):
        trials += tuple(map(replay, step))
        waves += 1
    return Search(guilty, frozenset(step.hunks if step else ()), len(trials), waves)


def measure(case: Case, agent: Agent, count: int, seed: str) -> list[Search]:
    rng = Random(f"{seed} {case.name} {agent.__name__}")
    return [search(case, agent, rng) for _ in range(count)]


def share(searches: list[Search], result: str) -> float:
    return fmean(each.result == result for each in searches)


def report(count: int, seed: str) -> tuple[str, Target]:
    results = {
        case: [measure(case, agent, count if case is ONE else -(-count // 10), seed) for agent in (steady, noisy)]
        for case in CASES
    }
    rows = [
        [
            case.name,
            *(
                " / ".join(f"{100 * share(searches, result):.1f}" for searches in both) + "%"
                for result in ("named", "in part", "wrong", "gave up")
            ),
            " / ".join(f"{fmean(each.replays for each in searches):.1f}" for searches in both),
            " / ".join(f"{fmean(each.waves for each in searches):.1f}" for searches in both),
        ]
        for case, both in results.items()
    ]
    named = fmean(each.result == "named" and each.replays <= BUDGET for each in results[ONE][0])
    parts = [
        "## The culprit, on simulated agents",
        f"{HUNKS} hunks and one failing golden, of any pass rate. Figures read steady / noisy. "
        f"{count:,} cases in the first row and a tenth as many in the others, seed `{seed}`.",
        table(["Harm", "Named", "Named in part", "Wrong hunk", "Gave up", "Replays", "Waves"], rows),
    ]
    goal = f"One harmful hunk named within {BUDGET} replays, steady agent (simulated)"
    return "\n\n".join(parts), Target(goal, f"at least {TARGET:.0%}", f"{named:.1%}", named >= TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000, help="(default: %(default)s)")
    parser.add_argument("--seed", default="report", help="tune on another seed (default: %(default)s)")
    options = parser.parse_args()
    if options.cases < 1:
        parser.error("--cases must be at least 1")
    text, target = report(options.cases, options.seed)
    say(text)
    raise SystemExit(conclude([target]))


if __name__ == "__main__":
    main()
