"""Measures Level 0 on real traces, beside simpler comparisons: `python -m bench.level0`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import yaml

from bench import data
from bench.report import Target, conclude, say, table
from judging import level0
from judging.evidence import Outcome
from runtime.chat import Message
from skills.files import File
from skills.manifest import Manifest, load_manifest
from traces import conversation, effects, trace_files

FAILURES, CAUGHT = 88, 81
PASSES, FALSE_ALARMS = 164, 2

Conversation = Sequence[Message]
Rule = Callable[[Conversation, Conversation], bool]
"""Given a golden and another trial of its task, whether to raise the alarm."""


@dataclass(frozen=True)
class Pair:
    task: int
    golden: Conversation
    other: Conversation
    other_passed: bool


@dataclass(frozen=True)
class Score:
    caught: int
    failures: int
    false_alarms: int
    passes: int

    @property
    def cells(self) -> tuple[str, str]:
        return f"{self.caught} of {self.failures}", f"{self.false_alarms} of {self.passes}"


def airline_manifest() -> Manifest:
    tools = data.rows("tau-airline/tools.jsonl")
    classes = {tool["name"]: "write" if tool["writes"] else "read" for tool in tools}
    return load_manifest({"manifest.yaml": File(yaml.safe_dump({"effects": classes}).encode())})


def airline_pairs() -> list[Pair]:
    """Each passing trial against each other trial of its task. A rule sees messages alone, never a reward."""
    trials = [trace_files.recording_of(row) for row in data.rows("tau-airline/trajectories.jsonl")]
    return [
        Pair(golden.metadata["task_id"], golden.messages, other.messages, other.metadata["reward"] == 1)
        for golden in trials
        if golden.metadata["reward"] == 1
        for other in trials
        if other is not golden and other.metadata["task_id"] == golden.metadata["task_id"]
    ]


def fails_level0(manifest: Manifest, golden: Conversation, other: Conversation) -> bool:
    return level0.judge(golden, other, manifest).outcome == Outcome.FAIL


def simpler_rules(manifest: Manifest) -> dict[str, Rule]:
    def differ_in(view: Callable[[list[conversation.Call]], object]) -> Rule:
        return lambda golden, other: view(conversation.calls_in(golden)) != view(conversation.calls_in(other))

    return {
        "All calls with arguments": differ_in(lambda calls: [(call.tool, call.arguments) for call in calls]),
        "Tool names in order": differ_in(lambda calls: [call.tool for call in calls]),
        "All write calls, in order": differ_in(
            lambda calls: [(call.tool, call.arguments) for call in calls if effects.is_write(call, manifest)]
        ),
    }


def score(rule: Rule, pairs: Sequence[Pair]) -> Score:
    on_failures = [rule(pair.golden, pair.other) for pair in pairs if not pair.other_passed]
    on_passes = [rule(pair.golden, pair.other) for pair in pairs if pair.other_passed]
    return Score(sum(on_failures), len(on_failures), sum(on_passes), len(on_passes))


def main() -> int:
    manifest, pairs = airline_manifest(), airline_pairs()
    shipped = partial(fails_level0, manifest)
    whole = score(shipped, pairs)
    rows = [(name, *score(rule, pairs).cells) for name, rule in simpler_rules(manifest).items()]
    rows.append(("Level 0", *whole.cells))
    for parity, name in enumerate(("even", "odd")):
        half = [pair for pair in pairs if pair.task % 2 == parity]
        rows.append((f"Level 0, {name} tasks", *score(shipped, half).cells))
    outcomes = [level0.judge(pair.golden, pair.other, manifest).outcome for pair in pairs]
    say(
        "## Level 0, on tau-bench's airline traces",
        f"{len(pairs)} pairs of GPT-4o trials: each passing trial against each other trial of its task. "
        "No matchers or criteria. Which tools write is model-labelled from their names. The reward is "
        "mostly the final state of a database, which favours comparing effects.",
        table(["Compared", "Real failures caught", "False alarms"], rows),
        f"Of the pairs with equal effects, Level 0 passes {outcomes.count(Outcome.PASS)} and calls "
        f"{outcomes.count(Outcome.UNCERTAIN)} uncertain, because their wording differs.",
    )
    # The targets are counts, so they say nothing about another number of pairs.
    return conclude(
        [
            Target(
                "Real failures caught",
                f"at least {CAUGHT} of {FAILURES}",
                whole.cells[0],
                whole.caught >= CAUGHT and whole.failures == FAILURES,
            ),
            Target(
                "False alarms",
                f"at most {FALSE_ALARMS} of {PASSES}",
                whole.cells[1],
                whole.false_alarms <= FALSE_ALARMS and whole.passes == PASSES,
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
