"""The skill loop beside the `gepa` package, and on runs that have nothing to find: `python -m bench.evolving`.

All of it is simulated, on the tasks and the scripted proposer of bench/topics.py.
"""

import argparse
import json
import math
import subprocess
import sys
from collections.abc import Sequence
from statistics import fmean, stdev

from bench.data import ROOT
from bench.memory_world import MemoryWorld
from bench.report import Target, conclude, say, table
from bench.topics import START, Subject
from evolution.options import Options, RuleName

GEPA = "gepa==0.1.4"
BUDGETS = (1_000, 2_000, 4_000)
HEADLINE = 2_000
SEEDS = 20
VAIN_RUNS = 200
VAIN_BUDGET = 1_500
_FIRST_TUNING_SEED = 1_000

Result = dict[str, float]


def evolve(seed: int, budget: int, acceptance: RuleName = "sequential", *, in_vain: bool = False) -> Result:
    subject = Subject(seed)
    problems = {problem.id: problem for split in subject.splits.values() for problem in split}
    propose = subject.propose_in_vain if in_vain else subject.propose
    world = MemoryWorld(
        lambda ask: subject.roll_out(ask.candidate, problems[ask.task]),
        lambda skill, failed: propose(skill, [problems[ask.task] for ask in failed]),
    )
    options = Options(scorer="scripted", budget=budget, seed=seed, acceptance=acceptance)
    best = world.run(options, START, {name: [each.id for each in split] for name, split in subject.splits.items()})
    score = subject.true_score(best)
    return {"score": score, "rollouts": subject.rollouts, "proposals": subject.proposals, "promoted": best != START}


def gepa(seeds: Sequence[int], budget: int) -> list[Result]:
    folder = ROOT / ".venv-gepa"
    if not (folder / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", GEPA], check=True)
    done = subprocess.run(
        [folder / "bin" / "python", "-m", "bench.gepa_peer"],
        input=json.dumps([(seed, budget) for seed in seeds]),
        env={"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return list(json.loads(done.stdout.splitlines()[-1]))


def beside_gepa(seeds: Sequence[int]) -> Target:
    rows, targets = [], {}
    for budget in BUDGETS:
        theirs = gepa(seeds, budget)
        ours = [evolve(seed, int(run["rollouts"]) // 2) for seed, run in zip(seeds, theirs, strict=True)]
        leads = [mine["score"] - other["score"] for mine, other in zip(ours, theirs, strict=True)]
        lead = f"{fmean(leads):+.3f} ± {1.96 * stdev(leads) / math.sqrt(len(leads)):.3f}"
        rows.append([f"{budget:,}", *_cells(theirs), *_cells(ours), lead, f"{sum(each > 0 for each in leads)}"])
        measured = f"{_cells(ours)[0]} against {_cells(theirs)[0]}"
        targets[budget] = Target("True score on half of gepa's rollouts", "gepa's", measured, fmean(leads) >= 0)
    start = fmean(Subject(seed).true_score(START) for seed in seeds)
    head = [
        "gepa's budget",
        "gepa",
        "Rollouts",
        "Proposals",
        "Pawl",
        "Rollouts",
        "Proposals",
        "Pawl's lead",
        "Seeds won",
    ]
    say(f"Final true score, mean of {len(seeds)} seeds, from {start:.3f} (simulated).", table(head, rows))
    return targets[HEADLINE]


def in_vain(seeds: Sequence[int]) -> Target:
    rules: tuple[RuleName, ...] = ("sequential", "passes", "band")
    runs = {rule: [evolve(seed, VAIN_BUDGET, rule, in_vain=True) for seed in seeds] for rule in rules}
    shares = {rule: _mean(runs[rule], "promoted") for rule in rules}
    rows = [[rule, f"{shares[rule]:.1%}", *_cells(runs[rule])[1:]] for rule in rules]
    say(
        f"{len(seeds)} runs in which no candidate is truly better (simulated).",
        table(["Rule", "Promoted something", "Rollouts", "Proposals"], rows),
    )
    share = shares["sequential"]
    return Target("Runs that promote a candidate which is no better", "at most 5%", f"{share:.1%}", share <= 0.05)


def _mean(results: Sequence[Result], key: str) -> float:
    return fmean(result[key] for result in results)


def _cells(results: Sequence[Result]) -> list[str]:
    return [f"{_mean(results, 'score'):.3f}", *(f"{_mean(results, key):,.0f}" for key in ("rollouts", "proposals"))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use other seeds than those that are reported")
    first = _FIRST_TUNING_SEED if parser.parse_args().tuning else 0
    return conclude([beside_gepa(range(first, first + SEEDS)), in_vain(range(first, first + VAIN_RUNS))])


if __name__ == "__main__":
    sys.exit(main())
