"""Measures the model calls that forking saves, on real traces: `python -m bench.forking`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from bench import data
from bench.level0 import airline_manifest
from bench.report import say, table
from runtime.chat import Message, ToolCall
from skills.contents import Contents
from skills.files import File
from skills.manifest import EffectClass, Manifest
from traces import trace_files
from traces.agents.briefing import SKILLS_AT_ONCE
from traces.agents.forking import fork_point
from traces.conversation import READ_SKILL

# No user's words match these names, and there are too many to be handed over unasked. So the agent
# meets the first skill's text only when it reads it.
NAMES = [f"zzq{number}" for number in range(SKILLS_AT_ONCE + 1)]
READING = (
    Message("assistant", tool_calls=(ToolCall("read", READ_SKILL, f'{{"name": "{NAMES[0]}"}}'),)),
    Message("tool", "", tool_call_id="read", name=READ_SKILL),
)


@dataclass(frozen=True)
class Saving:
    calls: int
    reused: int
    writes: bool
    passed: bool


def library(edited_body: str) -> Contents:
    bodies = dict.fromkeys(NAMES, "Steps.") | {NAMES[0]: edited_body}
    texts = {name: f"---\nname: {name}\ndescription: {name}\n---\n{body}\n" for name, body in bodies.items()}
    return Contents({f"skills/{name}/SKILL.md": File(text.encode()) for name, text in texts.items()})


def saving(messages: Sequence[Message], manifest: Manifest, *, passed: bool) -> Saving:
    writes = [
        position
        for position, message in enumerate(messages)
        if any(manifest.effect_of(call.name) != EffectClass.READ for call in message.tool_calls)
    ]
    staged = [*messages[: writes[0]], *READING, *messages[writes[0] :]] if writes else messages
    fork = fork_point(staged, library("Old steps."), library("New steps."))
    calls = sum(message.role == "assistant" for message in messages)
    # The staged read is no call of the real trace's, so reusing it earns nothing.
    return Saving(calls, max(fork - 1, 0), bool(writes), passed)


def row(name: str, savings: Sequence[Saving]) -> tuple[object, ...]:
    calls, reused = sum(each.calls for each in savings), sum(each.reused for each in savings)
    typical = median(each.reused / each.calls for each in savings)
    return name, len(savings), f"{calls:,}", f"{reused:,}", f"{reused / calls:.1%}", f"{typical:.1%}"


def main() -> int:
    manifest = airline_manifest()
    trials = map(trace_files.recording_of, data.rows("tau-airline/trajectories.jsonl"))
    savings = [saving(trial.messages, manifest, passed=trial.metadata["reward"] == 1) for trial in trials]
    writing = [each for each in savings if each.writes]
    rows = [
        row("With a write", writing),
        row("With a write, and passing", [each for each in writing if each.passed]),
        row("All", savings),
        row("All that pass", [each for each in savings if each.passed]),
    ]
    say(
        "## Forking, on tau-bench's airline traces",
        "These GPT-4o traces use no skills, so one is staged: the agent reads it just before its first attempt "
        "at a write, and the edit changes only its body. The shipping `fork_point` says how many recorded "
        "messages a replay reuses, and each is one model call saved. The staged read is not counted, and the "
        "rest of a replay is taken to be as long as the recording. Which tools write is model-labelled.",
        table(["Traces", "Count", "Model calls", "Reused", "Share saved", "Median trace"], rows),
        f"The {len(savings) - len(writing)} traces with no write never need the skill. They save nothing: such a "
        "golden is replayed only as a canary, and then whole. A skill that the user's first message triggers "
        "saves nothing either. Early calls are the shortest, so the share of tokens saved is lower.",
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
