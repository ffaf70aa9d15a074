"""Measures the statistical gate on simulated agents and prints Markdown: `python -m bench.gate`."""

import argparse
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean

from bench import gate_agents as sim
from bench.gate_baselines import BASELINES
from bench.report import MISSED
from judging.gate import Decision, Policy, Thoroughness

AGENTS: tuple[sim.Agent, ...] = (sim.noisy, sim.steady)
AT_ONCE = 32
STREAM = 50  # Edits that one workspace sees in a row.


@dataclass(frozen=True)
class Case:
    name: str
    harm: sim.Harm
    goldens: int = 30
    cached: int = 5  # Calibration replays of each golden before the first edit.
    thoroughness: Thoroughness = Thoroughness.STANDARD
    in_a_row: int = 1
    share: float = 1.0  # Of the edits asked for; the slow side cases run fewer.


NEUTRAL = Case("Neutral", sim.neutral)
ONE_BROKEN = Case("One broken", sim.one_broken)
DIFFUSE = Case("Diffuse", sim.diffuse)
HEADLINE = (NEUTRAL, ONE_BROKEN, Case("Three broken", sim.three_broken), DIFFUSE)
FEW_DIFFUSE = Case("5 goldens: diffuse", sim.diffuse, goldens=5)
CASES = (
    *HEADLINE,
    Case("One falls from 0.95 to 0.5", sim.one_halved),
    Case("Thorough: one falls from 0.95 to 0.5", sim.one_halved, thoroughness=Thoroughness.THOROUGH),
    Case("Thorough: neutral", sim.neutral, thoroughness=Thoroughness.THOROUGH, share=0.25),
    Case("5 goldens: neutral", sim.neutral, goldens=5),
    Case("5 goldens: one broken", sim.one_broken, goldens=5),
    FEW_DIFFUSE,
    Case("1 golden: neutral", sim.neutral, goldens=1),
    Case("1 golden: broken", sim.one_broken, goldens=1),
    Case("200 goldens: neutral", sim.neutral, goldens=200, share=0.1),
    Case("200 goldens: one broken", sim.one_broken, goldens=200, share=0.1),
    Case("Cold start: neutral", sim.neutral, cached=0),
    Case("Cold start: one broken", sim.one_broken, cached=0, share=0.25),
    Case(f"{STREAM} neutral edits in a row, from cold", sim.neutral, cached=0, in_a_row=STREAM),
    Case("Neutral, after three broke on main", sim.main_broke, share=0.25),
    Case("Neutral, after main fell by a quarter", sim.main_eroded, share=0.25),
)


@dataclass(frozen=True)
class Figures:
    edits: int
    merged: float
    held: float
    blocked: float
    replays: float
    calibration: float
    waves: tuple[float, int]  # The mean and the 95th percentile.
    rounds: tuple[float, int]
    cleared_of_diffuse: float  # Merged with the claim that a fall of a quarter was ruled out.


Results = dict[tuple[Case, sim.Agent], Figures]


def workspaces(case: Case, agent: sim.Agent, count: int, seed: str) -> Iterator[tuple[sim.Edit, Random]]:
    """Each has a seed of its own, so that every rule meets the same workspaces."""
    for number in range(count):
        rng = Random(f"{seed}/{case.name}/{agent.__name__}/{number}")
        yield case.harm(agent, case.goldens, rng), rng


def measure(cell: tuple[Case, sim.Agent], edits: int, seed: str) -> Figures:
    case, agent = cell
    trials = []
    for edit, rng in workspaces(case, agent, math.ceil(edits * case.share / case.in_a_row), seed):
        history = sim.cache(edit.cached, case.cached, rng)
        for _ in range(case.in_a_row):
            trials.append(sim.judge(edit, history, Policy(case.thoroughness), rng))
            history = sim.remember(history, trials[-1])
    decisions = [trial.ruling.decision for trial in trials]
    return Figures(
        edits=len(trials),
        merged=decisions.count(Decision.PASS) / len(trials),
        held=decisions.count(Decision.WARN) / len(trials),
        blocked=decisions.count(Decision.BLOCK) / len(trials),
        replays=fmean(trial.replays for trial in trials),
        calibration=fmean(trial.calibration for trial in trials),
        waves=mean_and_p95([len(trial.waves) for trial in trials]),
        rounds=mean_and_p95([trial.rounds(AT_ONCE) for trial in trials]),
        cleared_of_diffuse=fmean((trial.ruling.ruled_out.diffuse_drop or 1) <= 0.25 for trial in trials),
    )


def mean_and_p95(values: Sequence[int]) -> tuple[float, int]:
    return fmean(values), sorted(values)[math.ceil(0.95 * len(values)) - 1]


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def shares(values: Iterable[float]) -> str:
    return " / ".join(f"{100 * value:.1f}" for value in values) + "%"


def counts(values: Iterable[float]) -> str:
    return " / ".join(f"{value:.1f}" for value in values)


def targets(results: Results) -> str:
    def row(name: str, case: Case, figure: Callable[[Figures], float], bound: str, *limits: int) -> list[str]:
        values = [figure(results[case, agent]) for agent in AGENTS]
        unit = "%" if name.endswith(("blocked", "held", "merged")) else ""
        scaled = [round(value * (100 if unit else 1), 9) for value in values]
        met = [v <= x if bound == "at most" else v >= x for v, x in zip(scaled, limits, strict=True)]
        return [
            name,
            f"{bound} {' / '.join(map(str, dict.fromkeys(limits)))}{unit}",
            counts(scaled) + unit,
            " / ".join("met" if each else "MISSED" for each in met),
        ]

    rows = [
        row("Neutral edits blocked", NEUTRAL, lambda f: f.blocked, "at most", 1, 1),
        row("Neutral edits held", NEUTRAL, lambda f: f.held, "at most", 5, 5),
        row("One broken golden of 30 blocked", ONE_BROKEN, lambda f: f.blocked, "at least", 95, 95),
        row("Diffuse harm merged", DIFFUSE, lambda f: f.merged, "at most", 10, 10),
        # Recalibration that the edit set off is charged here, though not to the budget.
        row("Replays for a neutral edit", NEUTRAL, lambda f: f.replays + f.calibration, "at most", 55, 35),
    ]
    return table(["Measure", "Target", "Measured", "Result"], rows)


def beside_baselines(results: Results, edits: int, seed: str) -> str:
    rows = []
    for name, rule in BASELINES.items():
        calls = {
            (case, agent): [rule(edit, rng) for edit, rng in workspaces(case, agent, edits, seed)]
            for case in HEADLINE
            for agent in AGENTS
        }
        blocked = [shares(fmean(c.blocked for c in calls[case, a]) for a in AGENTS) for case in HEADLINE]
        rows.append([name, *blocked, counts(fmean(c.replays for c in calls[NEUTRAL, a]) for a in AGENTS)])
    blocked = [shares(results[case, agent].blocked for agent in AGENTS) for case in HEADLINE]
    cost = counts(results[NEUTRAL, agent].replays + results[NEUTRAL, agent].calibration for agent in AGENTS)
    head = ["Share blocked", *(case.name for case in HEADLINE), "Replays, neutral edit"]
    return table(head, [*rows, ["Pawl", *blocked, cost]])


def every_case(results: Results) -> str:
    rows = []
    for case in CASES:
        both = [results[case, agent] for agent in AGENTS]
        rows.append(
            [
                case.name,
                str(both[0].edits),
                shares(each.merged for each in both),
                shares(each.held for each in both),
                shares(each.blocked for each in both),
                counts(each.replays for each in both),
                counts(each.calibration for each in both),
            ]
        )
    return table(["Case", "Edits", "Merged", "Held", "Blocked", "Replays", "Calibration"], rows)


def latency(results: Results) -> str:
    rows = [
        [
            case.name,
            " / ".join("{:.1f} ({})".format(*results[case, agent].waves) for agent in AGENTS),
            " / ".join("{:.1f} ({})".format(*results[case, agent].rounds) for agent in AGENTS),
        ]
        for case in CASES
        if case.goldens == 30 and case.harm in (sim.neutral, sim.one_broken)
    ]
    return table(["Case", "Waves: mean (p95)", f"Replay times at {AT_ONCE} at once: mean (p95)"], rows)


def report(edits: int, seed: str, jobs: int) -> str:
    cells = [(case, agent) for case in CASES for agent in AGENTS]
    run = partial(measure, edits=edits, seed=seed)
    if jobs == 1:
        figures = list(map(run, cells))
    else:
        with ProcessPoolExecutor(jobs) as pool:
            figures = list(pool.map(run, cells))
    results = dict(zip(cells, figures, strict=True))
    many, few = (shares(results[c, a].cleared_of_diffuse for a in AGENTS) for c in (DIFFUSE, FEW_DIFFUSE))
    return "\n\n".join(
        [
            "## The gate, on simulated agents",
            f"Figures read noisy / steady. {edits} edits a cell, seed `{seed}`. Unless a row says otherwise: "
            f"{NEUTRAL.goldens} goldens, {NEUTRAL.cached} cached calibration replays each, default policy.",
            "### Targets",
            targets(results),
            "### Beside simpler rules",
            beside_baselines(results, edits, seed),
            "### Every case",
            every_case(results),
            f"Diffuse harm merged with a claim to have ruled it out: {many} with 30 goldens, {few} with 5.",
            "### Time",
            latency(results),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=2000, help="edits a cell (default: %(default)s)")
    parser.add_argument("--seed", default="report", help="tune on another seed (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes to use")
    options = parser.parse_args()
    if options.edits < 1 or options.jobs < 1:
        parser.error("--edits and --jobs must be at least 1")
    text = report(options.edits, options.seed, options.jobs)
    print(text)
    return int(MISSED in text)


if __name__ == "__main__":
    raise SystemExit(main())
