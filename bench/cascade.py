"""Measures the cascade on LLMBar's recorded judges and prints Markdown: `python -m bench.cascade`."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random
from statistics import fmean, pstdev

from bench.data import rows
from bench.report import table
from judging.cascade import Bench, Judgement, Opinion, Tier, View, judge
from judging.evidence import Outcome

ACCURACY_GAP = 0.02
UNCERTAIN = 0.08
CALLS = 0.72

Lineup = Mapping[Tier, str]
Audits = dict[Tier, list[bool]]


@dataclass(frozen=True)
class Case:
    """One recorded pair, with one of its outputs cast as the golden and the other as the replay."""

    regressed: bool
    views: Mapping[str, tuple[View, View]]  # By judge: with the golden shown first, and the replay first.
    draw: float


@dataclass(frozen=True)
class Figures:
    accuracy: float  # Right outcomes, of those that are not uncertain.
    uncertain: float
    calls: float  # To the adjudicator's model, as a share of two a case.
    cheap_calls: float  # To other models, for each case.
    regressions_passed: float
    good_failed: float
    settled_cheaply: float


@dataclass(frozen=True)
class Split:
    lineup: Lineup
    figures: dict[str, Figures]  # By rule.
    inversions: int


def cases_of(pair: Mapping, rng: Random) -> Iterator[Case]:
    """Both castings, so that half of all cases are regressions and leaning one way gains nothing."""
    for replay in (1, 2):
        meaning = {replay: View.IMPROVED, 3 - replay: View.REGRESSED, None: View.UNCERTAIN}
        # A judge's first recorded choice was made with output 1 shown first.
        golden_first = 0 if replay == 2 else 1
        views = {
            name: (meaning[choices[golden_first]], meaning[choices[1 - golden_first]])
            for name, choices in pair["judges"].items()
        }
        yield Case(pair["label"] != replay, views, rng.random())


def hear(case: Case, bench: Bench) -> Judgement:
    def ask(tier: Tier, swapped: bool) -> Opinion:
        # The records hold no confidence. The cascade asks a tier in both orders before that tier passes
        # a pair alone, so agreement stands in for confidence, and the second call is counted.
        return Opinion(tier, swapped, case.views[bench.models[tier]][swapped], confidence=1.0)

    return judge(ask, bench, calls_match=True, draw=case.draw)


def run(cases: Sequence[Case], bench: Bench) -> Figures:
    return figures_of(cases, [hear(case, bench) for case in cases])


def earn_trust(cases: Sequence[Case], lineup: Lineup) -> tuple[Bench, Figures]:
    """Judge the cases in turn from no audits, as a new workspace does. Trust never sees a label."""
    audits: Audits = {tier: [] for tier in lineup}
    bench = Bench.from_audits(lineup, audits)
    judgements = []
    for case in cases:
        judgements.append(last := hear(case, bench))
        if last.audited:
            audits[last.audited].append(last.overturned)
            bench = Bench.from_audits(lineup, audits)
    return bench, figures_of(cases, judgements)


def figures_of(cases: Sequence[Case], judgements: Sequence[Judgement]) -> Figures:
    seen = Counter((case.regressed, each.outcome) for case, each in zip(cases, judgements, strict=True))
    calls = Counter(opinion.tier for each in judgements for opinion in each.opinions)
    right = seen[True, Outcome.FAIL] + seen[False, Outcome.PASS]
    decided = right + seen[True, Outcome.PASS] + seen[False, Outcome.FAIL]
    regressions = sum(case.regressed for case in cases)
    return Figures(
        accuracy=right / max(decided, 1),
        uncertain=1 - decided / len(cases),
        calls=calls[Tier.ADJUDICATE] / (2 * len(cases)),
        cheap_calls=(calls[Tier.SCREEN] + calls[Tier.CHECK]) / len(cases),
        regressions_passed=seen[True, Outcome.PASS] / regressions,
        good_failed=seen[False, Outcome.FAIL] / (len(cases) - regressions),
        settled_cheaply=fmean(each.settled_by in (Tier.SCREEN, Tier.CHECK) for each in judgements),
    )


def alone(cases: Sequence[Case], name: str) -> Figures:
    """The yardstick, which owes nothing to the cascade: one judge, always asked in both orders."""
    agreed = {(View.IMPROVED,) * 2: Outcome.PASS, (View.REGRESSED,) * 2: Outcome.FAIL}
    outcomes = (agreed.get(case.views[name], Outcome.UNCERTAIN) for case in cases)
    judgements = [Judgement(outcome, View.UNCERTAIN, None, (), None, False) for outcome in outcomes]
    return replace(figures_of(cases, judgements), calls=1.0)


def best_judge(cases: Sequence[Case]) -> str:
    return max(cases[0].views, key=lambda name: alone(cases, name).accuracy)


def tune(cases: Sequence[Case]) -> Bench:
    """The best judge adjudicates. Of all ways to seat the others, take the one that falls least short."""
    best = best_judge(cases)
    floor = alone(cases, best).accuracy - ACCURACY_GAP
    others = [name for name in cases[0].views if name != best]
    lineups = [{Tier.CHECK: check} for check in others]
    lineups += [{Tier.CHECK: check, Tier.SCREEN: screen} for check, screen in permutations(others, 2)]

    def shortfall(trial: tuple[Bench, Figures]) -> tuple[float, float]:
        seen = trial[1]
        gaps = (floor - seen.accuracy, seen.uncertain - UNCERTAIN, seen.calls - CALLS)
        return sum(max(0, gap) for gap in gaps), seen.calls

    trials = (earn_trust(cases, {**lineup, Tier.ADJUDICATE: best}) for lineup in lineups)
    return min(trials, key=shortfall)[0]


def inversions(cases: Sequence[Case], bench: Bench) -> int:
    """How often a case fares better when one judge condemns it than when that judge approves of it."""
    rank = [Outcome.FAIL, Outcome.UNCERTAIN, Outcome.PASS].index

    def told(case: Case, name: str, view: View) -> int:
        return rank(hear(replace(case, views={**case.views, name: (view, view)}), bench).outcome)

    return sum(
        told(case, name, View.REGRESSED) > told(case, name, View.IMPROVED)
        for case in cases
        for name in bench.models.values()
    )


CASCADE, BEST = "The cascade", "The best judge, in both orders"


def measure(pairs: Sequence[Mapping], rng: Random) -> Split:
    shuffled = rng.sample(pairs, len(pairs))
    halves = shuffled[: len(pairs) // 2], shuffled[len(pairs) // 2 :]
    # Both castings of a pair stay in one half, but not side by side, which would flatter trust.
    tuning, held_out = ([case for pair in half for case in cases_of(pair, rng)] for half in halves)
    rng.shuffle(tuning)
    rng.shuffle(held_out)
    bench = tune(tuning)
    one_model = dict.fromkeys(Tier, bench.models[Tier.ADJUDICATE])
    figures = {
        BEST: alone(held_out, best_judge(held_out)),
        CASCADE: run(held_out, bench),
        "The cascade, starting with no audits": earn_trust(held_out, bench.models)[1],
        "The cascade, cheap tiers trusted blindly": run(held_out, Bench(bench.models, audit_share=0)),
        "The cascade, one model in every tier": run(held_out, Bench(one_model)),
    }
    return Split(bench.models, figures, inversions(held_out, bench))


def targets(splits: Sequence[Split]) -> list[list[str]]:
    def row(name: str, figure: Callable[[Split], float], limit: float, form: str) -> list[str]:
        values = [figure(split) for split in splits]
        return [
            name,
            f"at most {limit:{form}}",
            f"{fmean(values):{form}} (sd {pstdev(values):{form}})",
            f"{sum(value <= limit for value in values)} of {len(values)}",
            "met" if fmean(values) <= limit else "MISSED",
        ]

    def gap(split: Split) -> float:
        return split.figures[BEST].accuracy - split.figures[CASCADE].accuracy

    return [
        row("Accuracy below the best judge's", gap, ACCURACY_GAP, ".3f"),
        row("Uncertain", lambda split: split.figures[CASCADE].uncertain, UNCERTAIN, ".1%"),
        row("Calls to the best judge", lambda split: split.figures[CASCADE].calls, CALLS, ".1%"),
        row("Cases with a judge inverted", lambda split: split.inversions, 0, ".2f"),
    ]


def rules(splits: Sequence[Split]) -> str:
    columns = {
        "Accuracy": ("accuracy", ".3f"),
        "Uncertain": ("uncertain", ".1%"),
        "Regressions passed": ("regressions_passed", ".1%"),
        "Good replays failed": ("good_failed", ".1%"),
        "Calls to the best judge": ("calls", ".1%"),
        "Cheap calls a case": ("cheap_calls", ".2f"),
        "Settled by a cheap tier": ("settled_cheaply", ".1%"),
    }

    def cell(rule: str, field: str, form: str) -> str:
        return format(fmean(getattr(split.figures[rule], field) for split in splits), form)

    lines = ([rule, *(cell(rule, *column) for column in columns.values())] for rule in splits[0].figures)
    return table(["Rule", *columns], lines)


def lineups(splits: Sequence[Split]) -> str:
    chosen = Counter(tuple(split.lineup.get(tier, "none") for tier in Tier) for split in splits)
    lines = ([*names, str(count)] for names, count in chosen.most_common())
    return table([*(tier.title() for tier in Tier), "Splits"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=100, help="random halvings (default: %(default)s)")
    parser.add_argument("--seed", default="report", help="seeds the splits (default: %(default)s)")
    options = parser.parse_args()
    if options.splits < 1:
        parser.error("--splits must be at least 1")
    pairs = rows("llmbar/pairs.jsonl")
    splits = [measure(pairs, Random(f"{options.seed}/{number}")) for number in range(options.splits)]
    results = targets(splits)
    sections = [
        "## The cascade, on LLMBar's recorded judges",
        f"{len(pairs)} pairs, each judged once with either output as the golden. Means over {len(splits)} "
        f"splits, seed `{options.seed}`: tiers and trust come from one half, figures from the other. "
        "Accuracy is the share right among cases not left uncertain. Calls to the best judge, audits "
        "included, are a share of two a case; calls to cheaper judges are counted apart.",
        "### Targets",
        table(["Measure", "Target", "Measured", "Splits within it", "Result"], results),
        "### Beside other rules",
        rules(splits),
        "### Tiers chosen",
        lineups(splits),
    ]
    print("\n\n".join(sections))
    raise SystemExit(any(row[-1] != "met" for row in results))


if __name__ == "__main__":
    main()
