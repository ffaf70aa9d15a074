"""Measures the watch for erosion on simulated agents and prints Markdown: `python -m bench.erosion`."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from random import Random
from statistics import fmean, median

from bench import gate_agents as sim
from bench.report import table
from judging.erosion import BASELINE, Alarm, Sample, watch
from judging.gate import CALIBRATION, Decision, Outcome, Policy

AGENTS: tuple[sim.Agent, ...] = (sim.noisy, sim.steady)
GOLDENS = 30
MERGES = 50
ATTEMPTS = 4 * MERGES  # A stream whose edits the gate keeps holding ends here, flagged or not.
INTERVAL = 5  # Merges between scheduled replays of every golden.
QUIET_SWEEPS = 3  # Scheduled replays of each golden on either side of a change of model, with no merge.
FLAGGED, FALSE_ALARMS = 0.8, 0.05


class Case(StrEnum):
    HARMLESS = "Harmless edits"
    EROSION = "Every edit 1% worse"
    HALVED = "One golden falls from 0.95 to 0.5"
    NEW_MODEL = "The model changes: all rates times 0.75"


class Schedule(StrEnum):
    NONE = "None"
    REGULAR = f"{BASELINE} at first, 1 every {INTERVAL} merges"


@dataclass(frozen=True)
class World:
    case: Case
    rates: sim.Rates
    victim: int
    at: int  # The merge that halves the victim, or the commit during which the model changes.

    def rates_at(self, merge: int, *, late: bool) -> sim.Rates:
        """`late` is the second half of the commit's time as main."""
        if self.case == Case.EROSION:
            return [rate * 0.99**merge for rate in self.rates]
        if self.case == Case.HALVED:
            own = 0.5 if merge >= self.at else 0.95
            return [own if golden == self.victim else rate for golden, rate in enumerate(self.rates)]
        if self.case == Case.NEW_MODEL and (merge, late) > (self.at, False):
            return [0.75 * rate for rate in self.rates]
        return self.rates

    def explains(self, alarm: Alarm, merge: int) -> bool:
        """Whether an alarm raised at this merge is about the harm, and so counts as catching it."""
        if self.case == Case.HALVED:
            return merge >= self.at and alarm.golden == self.victim
        if self.case == Case.NEW_MODEL:
            return merge >= self.at and alarm.golden is None
        return self.case == Case.HARMLESS or alarm.golden is None


@dataclass(frozen=True)
class Catch:
    alarm: Alarm
    delay: int  # Merges since the harm began.
    holds_truth: bool


@dataclass(frozen=True)
class Stream:
    catches: dict[Schedule, Catch]
    gate_replays: float  # For each merge.


def gated(world: World, rng: Random) -> Iterator[list[Sample]]:
    """What the real gate learns about main, one merge at a time. An edit that is held is tried again."""
    history = sim.cache(world.rates_at(0, late=False), CALIBRATION, rng)
    yield [Sample(0, golden, each == Outcome.PASS, False) for golden, past in history.items() for each in past]
    merge = 0
    samples: list[Sample] = []
    for _ in range(ATTEMPTS):
        old = world.rates_at(merge, late=True)
        trial = sim.judge(sim.Edit(old, old, world.rates_at(merge + 1, late=False)), history, Policy(), rng)
        history = sim.remember(history, trial)
        seen = [observation for wave in trial.waves for observation in wave]
        samples += [Sample(merge, o.ask.golden, o.old == Outcome.PASS, False) for o in seen if o.old]
        if trial.ruling.decision == Decision.PASS:
            merge += 1
            yield samples + [Sample(merge, o.ask.golden, o.new == Outcome.PASS, False) for o in seen if o.new]
            samples = []
        if merge == MERGES:
            return


def scheduled(world: World, merge: int, schedule: Schedule, rng: Random) -> Iterable[Sample]:
    """The gate's history is not given these, so that every schedule meets the very same stream of edits."""
    if schedule == Schedule.NONE:
        return
    sweeps = [False] * (merge % INTERVAL == 0 if merge else BASELINE)
    if world.case == Case.NEW_MODEL and merge == world.at:
        sweeps = [False] * QUIET_SWEEPS + [True] * QUIET_SWEEPS
    for late in sweeps:
        for golden, rate in enumerate(world.rates_at(merge, late=late)):
            yield Sample(merge, golden, rng.random() < rate, True)


def follow(job: tuple[Case, sim.Agent, int], seed: str) -> Stream:
    """Look after every merge, as the product does, and keep each schedule's first alarm about the harm."""
    case, agent, number = job
    name = f"{seed}/{case.name}/{agent.__name__}/{number}"
    rng, extra = Random(name), Random(f"{name}/scheduled")
    rates = [agent(rng) for _ in range(GOLDENS)]
    world = World(case, rates, victim=rng.randrange(GOLDENS), at=rng.randint(1, MERGES // 2))
    began = 1 if case in (Case.HARMLESS, Case.EROSION) else world.at
    waiting: dict[Schedule, list[Sample]] = {schedule: [] for schedule in Schedule}
    catches, replays = {}, []
    for merge, fresh in enumerate(gated(world, rng)):
        replays.append(len(fresh))
        for schedule, samples in list(waiting.items()):
            samples += [*fresh, *scheduled(world, merge, schedule, extra)]
            if merge >= began or case == Case.HARMLESS:
                for alarm in (each for each in watch(samples) if world.explains(each, merge)):
                    holds = alarm.first_merge <= world.at <= alarm.last_merge
                    catches[schedule] = Catch(alarm, merge - began, holds)
                    del waiting[schedule]
                    break
        if not waiting:
            break
    return Stream(catches, fmean(replays))


Results = dict[tuple[Case, sim.Agent], list[Stream]]


def flagged(streams: Sequence[Stream], schedule: Schedule) -> float:
    return fmean(schedule in stream.catches for stream in streams)


def targets(results: Results) -> list[list[str]]:
    lines = []
    for case in (Case.EROSION, Case.HALVED, Case.HARMLESS):
        # Erosion is held to its target on the gate's replays alone, and false alarms on every schedule.
        for schedule in {Case.EROSION: [Schedule.NONE], Case.HALVED: [Schedule.REGULAR]}.get(case, Schedule):
            shares = [flagged(results[case, agent], schedule) for agent in AGENTS]
            harmless = case == Case.HARMLESS
            met = [share <= FALSE_ALARMS if harmless else share >= FLAGGED for share in shares]
            lines.append(
                [
                    case,
                    schedule,
                    f"at most {FALSE_ALARMS:.0%}" if harmless else f"at least {FLAGGED:.0%}",
                    " / ".join(f"{share:.0%}" for share in shares),
                    " / ".join("met" if each else "MISSED" for each in met),
                ]
            )
    return lines


def harm(results: Results) -> str:
    def row(case: Case, schedule: Schedule) -> list[str]:
        caught = [[s.catches[schedule] for s in results[case, a] if schedule in s.catches] for a in AGENTS]

        def cell(figure: Callable[[list[Catch]], str]) -> str:
            return " / ".join(figure(catches) if catches else "-" for catches in caught)

        holds = cell(lambda catches: f"{fmean(each.holds_truth for each in catches):.0%}")
        return [
            case,
            schedule,
            " / ".join(f"{flagged(results[case, agent], schedule):.0%}" for agent in AGENTS),
            cell(lambda catches: f"{median(each.delay for each in catches):g}"),
            "any merge is true" if case == Case.EROSION else holds,
            cell(lambda catches: f"{median(c.alarm.last_merge - c.alarm.first_merge + 1 for c in catches):g}"),
            cell(lambda catches: f"{fmean(each.alarm.unchanged_main for each in catches):.0%}"),
        ]

    head = ["Case", "Scheduled replays a golden", "Flagged", "Merges later (median)", "Range holds the true merge"]
    head += ["Merges named (median)", "Put down to unchanged main"]
    return table(head, (row(case, each) for case in Case if case != Case.HARMLESS for each in Schedule))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=50, help="streams a cell (default: %(default)s)")
    parser.add_argument("--seed", default="report", help="tune on another seed (default: %(default)s)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="processes to use")
    options = parser.parse_args()
    if options.streams < 1 or options.jobs < 1:
        parser.error("--streams and --jobs must be at least 1")
    jobs = [(case, agent, number) for case in Case for agent in AGENTS for number in range(options.streams)]
    results: Results = {}
    with ProcessPoolExecutor(options.jobs) as pool:
        for (case, agent, _), stream in zip(jobs, pool.map(partial(follow, seed=options.seed), jobs), strict=True):
            results.setdefault((case, agent), []).append(stream)
    lines = targets(results)
    own = " / ".join(f"{MERGES * fmean(s.gate_replays for s in results[Case.HARMLESS, a]):,.0f}" for a in AGENTS)
    sections = [
        "## Erosion, on simulated agents",
        f"Figures read noisy / steady. {options.streams} streams a cell, seed `{options.seed}`: {GOLDENS} goldens, "
        f"{MERGES} edits merged by the real gate, a look after each. In a harmless stream the gate leaves {own} "
        f"replays of main; the schedule adds {GOLDENS * (BASELINE + MERGES // INTERVAL):,}. "
        f"The model changes midway through {2 * QUIET_SWEEPS} scheduled replays a golden of one commit.",
        "### Targets",
        table(["Case", "Scheduled replays a golden", "Target", "Streams flagged", "Result"], lines),
        "### The first alarm",
        harm(results),
    ]
    print("\n\n".join(sections))
    raise SystemExit(any("MISSED" in line[-1] for line in lines))


if __name__ == "__main__":
    main()
