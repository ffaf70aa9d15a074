"""Skills and their metric evolved together from ten labels, against the true scorer: `python -m bench.coevolution`.

The writer and the proposer are simulated (bench/flaws.py). Both loops and the report pack's ops are the real ones.
"""

import argparse
import sys
from collections.abc import Sequence
from random import Random

import numpy as np

from bench.flaws import FLAWS, SEEDED_FLAWS, START, Report, Writer
from bench.memory_world import MemoryWorld
from bench.report import Target, conclude, say, table
from evolution.options import Options
from evolution.scores import Ask
from metrics import examining, loop, packs
from metrics.columns import Column, answer_at, column_of, rooted
from metrics.expression import only, ops_of
from metrics.kit import Kit
from metrics.ops import Answer, Spec
from metrics.outputs import Output
from metrics.pool import Member, Tier, free_name
from metrics.study import Study

SEEDS = 20
LABELS = 10
BUDGET = 1_500
CURRICULUM = "eval:15,skill:25,eval:8,skill:25,eval:5,skill:25,eval:2,skill:25"
ARMS = {
    "true": "The true scorer",
    "evolved": "A metric co-evolved from ten labels",
    "lax": "A metric that passes everything",
}
_OUTPUTS_A_PHASE = 100
_FIRST_TUNING_SEED = 1_000


class Grader:
    """A metric in memory, grown as a run's metric phases grow one."""

    def __init__(self, outputs: list[Output], failing: Sequence[bool]) -> None:
        self.outputs, self._labels = outputs, [float(each) for each in failing]
        self._pack, self._kit = packs.load("report"), Kit({})
        self._answers: dict[tuple[Spec, str], Answer] = {}
        members: list[Member] = []
        for spec in self._pack.seeds:
            members.append(Member(free_name(spec, [member.name for member in members]), spec))
        self._last = loop.Round(0, members)

    def evolve(self, options: loop.Options) -> bool:
        """Whether its expression changed."""

        def examine(specs: Sequence[Spec], places: Sequence[int] | None) -> dict[Spec, Column]:
            return self._columns(specs, self.outputs, None if places is None else set(places))

        labels = np.array([*self._labels, *[np.nan] * (len(self.outputs) - len(self._labels))])
        revived = [
            Member(m.name, m.spec, Tier.SHADOW if m.blind and m.tier != Tier.ACTIVE else Tier.ACTIVE, blind=m.blind)
            for m in self._last.members
        ]
        before = self._last.expression
        last = loop.Round(0, revived, only(before, [member.name for member in revived]))
        while not last.is_last(options):
            last = loop.advance(Study(self._pack, self.outputs, labels, examine), last, options)
        self._last = last
        return last.expression != before

    def passes(self, output: Output) -> bool:
        expression, specs = self._last.expression, {member.name: member.spec for member in self._last.members}
        assert expression
        found = self._columns([self._pack.root, *(specs[name] for name in ops_of(expression))], [output], None)
        graded = rooted(
            found[self._pack.root], expression.over({name: found[specs[name]] for name in ops_of(expression)})
        )
        return answer_at(graded, 0) == Answer.CLEAN

    def _columns(self, specs: Sequence[Spec], outputs: Sequence[Output], places: set[int] | None) -> dict[Spec, Column]:
        asked = {output.id: output for place, output in enumerate(outputs) if places is None or place in places}
        wanted = {spec: [id for id in asked if (spec, id) not in self._answers] for spec in specs}
        for spec, output, finding in examining.examine(self._pack, wanted, [[o] for o in asked.values()], self._kit):
            self._answers[spec, output.id] = finding.answer
        return {
            spec: column_of([self._answers[spec, o.id] if o.id in asked else Answer.ABSTAIN for o in outputs])
            for spec in specs
        }


class ReportWorld(MemoryWorld):
    def __init__(self, seed: int, arm: str, flaws: Sequence[str]) -> None:
        self.writer, self._seed, self._arm = Writer(seed, flaws), seed, arm
        self._reports: dict[Ask, Report] = {}
        self._grader = self._first_grader() if arm == "evolved" else None
        super().__init__(
            self._judge, lambda skill, failed: self.writer.propose(skill, [self._reports[a] for a in failed])
        )

    def evolve_metric(self, rounds: int, current: str) -> bool:
        if self._grader is None:
            return False
        recent = [ask for ask in self._reports if ask.candidate == current and ask.task.startswith("train")]
        held = {output.id for output in self._grader.outputs}
        self._grader.outputs += [o for ask in recent[-_OUTPUTS_A_PHASE:] if (o := self._output(ask)).id not in held]
        if has_changed := self._grader.evolve(loop.Options(seed=self._seed + len(self.steps), rounds=rounds)):
            self.scores.clear()
        return has_changed

    def _first_grader(self) -> Grader:
        """Sixty outputs of the start. Ten are drawn for labels, and drawn again until both classes are among them."""
        asks, random = [Ask(START, task) for task in self.writer.for_labels], Random(self._seed)
        outputs = {ask: self._output(ask) for ask in asks}
        while len({bool(self._reports[ask].flaws) for ask in asks[:LABELS]}) < 2:
            random.shuffle(asks)
        return Grader([outputs[ask] for ask in asks], [bool(self._reports[ask].flaws) for ask in asks[:LABELS]])

    def _output(self, ask: Ask) -> Output:
        if ask not in self._reports:
            self._reports[ask] = self.writer.write(ask.candidate, ask.task)
        return Output(repr(ask), ask.task, self.writer.input(ask.task), self._reports[ask].text)

    def _judge(self, ask: Ask) -> float:
        output = self._output(ask)
        if self._grader:
            return float(self._grader.passes(output))
        return float(self._arm == "lax" or not self._reports[ask].flaws)


def lift(seed: int, arm: str, flaws: Sequence[str]) -> tuple[float, int]:
    world = ReportWorld(seed, arm, flaws)
    best = world.run(Options(scorer=arm, budget=BUDGET, seed=seed, curriculum=CURRICULUM), START, world.writer.splits)
    return world.writer.true_score(best) - world.writer.true_score(START), len(world.paid)


def compare(seeds: Sequence[int], flaws: Sequence[str], title: str) -> list[Target]:
    found = {arm: np.array([lift(seed, arm, flaws) for seed in seeds]) for arm in ARMS}
    shares = {arm: found[arm][:, 0].mean() / found["true"][:, 0].mean() for arm in ARMS}
    rows = [
        [ARMS[arm], f"{lifts.mean():+.3f} ({lifts.std(ddof=1):.3f})", f"{shares[arm]:.0%}", f"{rollouts.mean():,.0f}"]
        for arm in ARMS
        for lifts, rollouts in [found[arm].T]
    ]
    start = Writer(0, flaws).true_score(START)
    say(
        f"{title}. True lift from {start:.3f}, mean (sd) of {len(seeds)} seeds (simulated).",
        table(["Scored by", "Lift", "Of the true scorer's", "Rollouts"], rows),
    )
    return [
        Target(f"{title}: co-evolution", "at least 90%", f"{shares['evolved']:.0%}", shares["evolved"] >= 0.9),
        Target(f"{title}: passing everything", "under half", f"{shares['lax']:.0%}", shares["lax"] < 0.5),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", type=int, metavar="SEEDS", help="use so many other seeds than those reported")
    tuning = parser.parse_args().tuning
    seeds = range(_FIRST_TUNING_SEED, _FIRST_TUNING_SEED + tuning) if tuning else range(SEEDS)
    # The second set of tasks was added once the first had missed its target.
    return conclude([*compare(seeds, FLAWS, "Seven flaws"), *compare(seeds, SEEDED_FLAWS, "Five flaws")])


if __name__ == "__main__":
    sys.exit(main())
