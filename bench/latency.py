"""Times neutral edits through a real `pawl serve`, from submission to verdict: `python -m bench.latency`."""

import argparse
import json
import math
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import median

from bench import gate_agents
from bench.chat_server import serving
from bench.report import Target, conclude, say, table
from bench.site import Site
from runtime.chat import ChatRequest, Message, Reply
from skills.files import File, write_folder

GOLDENS = 30
AT_ONCE = 32
REPLAY_SECONDS = 0.5
TARGET_SECONDS = 8 * REPLAY_SECONDS

NAME = "latency"
SKILL_PATH = "skills/tasks/SKILL.md"
SKILL = "---\nname: tasks\ndescription: Carry out a numbered task.\n---\nDo the task, then say Done.\n"
RIGHT, WRONG = "Done.", "I could not."


class SteadyModel:
    """Takes a fixed time, and gets each task right at that task's own rate, whatever the skill says."""

    def __init__(self, seed: str) -> None:
        # Dice for each task, so that the order in which a wave arrives changes no outcome.
        self._dice = {f"Task {number}": Random(f"{seed}/{number}") for number in range(GOLDENS)}
        self.rates = {task: gate_agents.steady(dice) for task, dice in self._dice.items()}
        self.most_at_once = self._open = 0
        self._lock = threading.Lock()

    def __call__(self, request: ChatRequest) -> Reply:
        task = request.messages[-1].text
        with self._lock:
            right = self._dice[task].random() < self.rates[task]
            self._open += 1
            self.most_at_once = max(self.most_at_once, self._open)
        time.sleep(REPLAY_SECONDS)
        with self._lock:
            self._open -= 1
        return Reply(Message("assistant", RIGHT if right else WRONG), simulated=True)


@dataclass(frozen=True)
class Timing:
    seconds: float
    decision: str
    replays: int
    calibration: int
    waves: list[int]

    @property
    def overhead(self) -> float:
        """The time beyond what the model alone needs for these waves."""
        return self.seconds - REPLAY_SECONDS * sum(math.ceil(size / AT_ONCE) for size in self.waves)


def set_up(site: Site, scratch: Path, tasks: Sequence[str], url: str) -> None:
    write_folder({SKILL_PATH: File(SKILL.encode())}, scratch / NAME)
    traces = [
        {"messages": [{"role": "user", "content": task}, {"role": "assistant", "content": RIGHT}]} for task in tasks
    ]
    (scratch / "traces.json").write_text(json.dumps(traces))
    site.pawl("init", NAME, scratch / NAME)
    site.pawl("models", NAME, "solver", "openai:steady", "--base-url", url, "--concurrency", AT_ONCE)
    site.pawl("import", NAME, scratch / "traces.json", "--bless", "--criterion", "equals")


def time_edit(site: Site, number: int) -> Timing:
    base = f"workspaces/{NAME}"
    changes = {SKILL_PATH: f"{SKILL}\nRevision {number}.\n"}
    started = time.monotonic()
    edit = site.api.post(f"{base}/edits/", json={"changes": changes}).raise_for_status().json()
    verdict = site.verdict(NAME, edit["edit"], 100 * TARGET_SECONDS)
    seconds = time.monotonic() - started
    # An edit that is held for an outage, or for want of goldens, gets its verdict fast and proves nothing.
    if verdict["replays"] < GOLDENS / 2:
        raise RuntimeError(f"Edit {edit['edit']} was not judged by replays: {verdict['reason']}")
    waves = wave_sizes(site, f"{base}/jobs/{edit['job']}/")
    return Timing(seconds, verdict["decision"], verdict["replays"], verdict["calibration_replays"], waves)


def wave_sizes(site: Site, job: str) -> list[int]:
    sizes, after = [], 0
    while events := site.api.get(f"{job}events/", params={"after": after}).json()["results"]:
        sizes += [event["data"]["replays"] for event in events if event["kind"] == "wave"]
        after = events[-1]["number"]
    return sizes


def report(first: Timing, rest: Sequence[Timing]) -> int:
    ranked = sorted(rest, key=lambda timing: timing.seconds)
    middle, p95 = (ranked[math.ceil(share * len(ranked)) - 1] for share in (0.5, 0.95))
    shown = {"First, with calibration": first, "Median": middle, "95th percentile": p95, "Slowest": ranked[-1]}
    rows = [
        (name, f"{t.seconds:.2f}", f"{t.overhead:.2f}", t.replays, t.calibration, len(t.waves), t.decision)
        for name, t in shown.items()
    ]
    decisions = Counter(timing.decision for timing in rest)
    say(
        table(["Edit", "Seconds", "Of which overhead", "Replays", "Calibration", "Waves", "Verdict"], rows),
        f"Of the {len(rest)} edits after the first, {sum(t.seconds <= TARGET_SECONDS for t in rest)} took at "
        f"most {TARGET_SECONDS:g} s. Verdicts: {', '.join(f'{n} {name}' for name, n in decisions.items())}. "
        f"Median overhead: {median(timing.overhead for timing in rest):.2f} s an edit.",
    )
    wanted = f"at most {TARGET_SECONDS:g} s"
    return conclude(
        [
            Target(f"Submission to verdict, {name}", wanted, f"{t.seconds:.2f} s", t.seconds <= TARGET_SECONDS)
            for name, t in (("median", middle), ("95th percentile", p95))
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=20, help="edits after the first (default: %(default)s)")
    parser.add_argument("--seed", default="report", help="draws the agent (default: %(default)s)")
    options = parser.parse_args()
    if options.edits < 1:
        parser.error("--edits must be at least 1")
    model, load = SteadyModel(options.seed), os.getloadavg()[0]
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving("steady", model) as url,
        Site(Path(scratch, "home"), env={"PAWL_ROLLOUT_SLOTS": str(AT_ONCE)}) as site,
    ):
        set_up(site, Path(scratch), list(model.rates), url)
        first, *rest = [time_edit(site, number) for number in range(options.edits + 1)]
    say(
        "## From a neutral edit to its verdict",
        f"A real server with SQLite and the embedded broker, timed at the client. The model is simulated: "
        f"a replay is one call of {REPLAY_SECONDS:g} s. Steady agent (seed `{options.seed}`, lowest pass rate "
        f"{min(model.rates.values()):.2f}), {GOLDENS} goldens, {AT_ONCE} at once allowed and "
        f"{model.most_at_once} seen. {os.cpu_count()} cores, with a load of {load:.1f} beforehand.",
    )
    return report(first, rest)


if __name__ == "__main__":
    sys.exit(main())
