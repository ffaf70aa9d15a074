"""How fast and how steadily a team install works off rollouts: `python -m bench.throughput`."""

import argparse
import json
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.chat_server import serving
from bench.report import Target, conclude, say, table
from judging.gate import CALIBRATION
from runtime.chat import ChatRequest, Message, Reply
from skills.files import File, write_folder
from tests.team import Team

NAME = "throughput"
SKILL = b"---\nname: tasks\ndescription: Carry out a numbered task.\n---\nDo the task, then say Done.\n"
AT_ONCE = 32
ROLLOUT_SECONDS = 0.5
MOST_OVER_IDEAL, LEAST_SPEED_UP = 1.15, 3.5
MOST_GROWTH = 1.10
"""What counts as flat, in memory and in open files."""


class TimedModel:
    def __init__(self) -> None:
        self.most_at_once = self._open = 0
        self._lock = threading.Lock()

    def __call__(self, request: ChatRequest) -> Reply:
        with self._lock:
            self._open += 1
            self.most_at_once = max(self.most_at_once, self._open)
        time.sleep(ROLLOUT_SECONDS)
        with self._lock:
            self._open -= 1
        return Reply(Message("assistant", "Done."), simulated=True)


@dataclass(frozen=True)
class Batch:
    rollouts: int
    seconds: float
    """From the first rollout's job being queued to the last one's end."""
    worker_seconds: float
    """Of processor time, in all workers together."""
    at_once: int

    def ideal(self, slots: int) -> float:
        return math.ceil(self.rollouts / slots) * ROLLOUT_SECONDS


class Bench:
    """Rollouts are calibration's replays: claimed, throttled, sent by the SDK, charged, graded and stored."""

    def __init__(self, team: Team, model: TimedModel, url: str, rollouts: int) -> None:
        self.team, self.model, self.workers = team, model, ["worker-1"]
        folder, traces = team.folder / NAME, team.folder / "traces.json"
        write_folder({"skills/tasks/SKILL.md": File(SKILL)}, folder)
        answer, tasks = {"role": "assistant", "content": "Done."}, range(math.ceil(rollouts / CALIBRATION))
        traces.write_text(json.dumps([{"messages": [{"role": "user", "content": f"Task {n}"}, answer]} for n in tasks]))
        team.site.pawl("init", NAME, folder)
        team.site.pawl("models", NAME, "solver", "openai:timed", "--base-url", url, "--concurrency", AT_ONCE)
        team.site.pawl("import", NAME, traces, "--bless", "--criterion", "equals")
        self._few = [pk for (pk,) in team.sql("SELECT id FROM traces_golden LIMIT %s", AT_ONCE // 2)]

    def staff(self, workers: int, slots: int) -> None:
        """Replace the workers, and let the new ones load their SDK."""
        for name in self.workers:
            self.team.stop(name)
        self.workers = [self.team.add_worker(slots=slots) for _ in range(workers)]
        while len(self.team.sql("SELECT 1 FROM runtime_worker WHERE slots::jsonb ? 'rollouts'")) < workers:
            if ended := [name for name in self.workers if self.team.processes[name].poll() is not None]:
                raise RuntimeError(f"A worker did not start:\n{self.team.log(ended[0])}")
            time.sleep(1)
        self.run(self._few)

    def run(self, goldens: Iterable[int] = ()) -> Batch:
        self.model.most_at_once, before = 0, self._worker_seconds()
        api, base = self.team.site.api, f"workspaces/{NAME}"
        job = api.post(f"{base}/calibration/", json={"goldens": list(goldens), "afresh": True}).json()["id"]
        while not api.get(f"{base}/jobs/{job}/").raise_for_status().json()["finished_at"]:
            time.sleep(1)
        [(count, span)] = self.team.sql(
            "SELECT count(*), max(finished_at) - min(created_at) FROM runtime_job WHERE parent_id = %s", job
        )
        # A rollout that faults is quick, and proves nothing.
        [(passed,)] = self.team.sql("SELECT count(*) FROM judging_replay WHERE job_id = %s AND outcome = 'pass'", job)
        if not count or passed != count:
            raise RuntimeError(f"{passed} of {count} rollouts passed:\n{self.team.log(self.workers[0])}")
        return Batch(count, span.total_seconds(), self._worker_seconds() - before, self.model.most_at_once)

    def footprint(self) -> tuple[float, int]:
        """The first worker's resident memory in MiB, and its open files."""
        process = self._process(self.workers[0])
        pages = int((process / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, len(list((process / "fd").iterdir()))

    def _worker_seconds(self) -> float:
        stats = [(self._process(name) / "stat").read_text().rpartition(")")[2].split() for name in self.workers]
        return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")

    def _process(self, name: str) -> Path:
        return Path(f"/proc/{self.team.processes[name].pid}")


def speed(bench: Bench) -> list[Target]:
    batches = {}
    for workers, slots in ((1, AT_ONCE), (2, AT_ONCE // 2), (1, 8), (2, 8), (4, 8)):
        bench.staff(workers, slots)
        batches[workers, slots] = bench.run()
    rows = [
        (
            f"{workers} of {slots} slots",
            batch.at_once,
            f"{batch.seconds:.1f}",
            f"{batch.ideal(workers * slots):.1f}",
            f"{1000 * batch.worker_seconds / batch.rollouts:.1f}",
        )
        for (workers, slots), batch in batches.items()
    ]
    say(table(["Workers", "Most calls at once", "Seconds", "Ideal", "Worker's processor ms a rollout"], rows))
    wide = batches[2, AT_ONCE // 2]  # A worker uses one core, and the machine that the targets were set for has two.
    over, speed_up = wide.seconds / wide.ideal(AT_ONCE), batches[1, 8].seconds / batches[4, 8].seconds
    return [
        Target(
            f"{wide.rollouts:,} rollouts of 500 ms, {AT_ONCE} at once on 2 workers",
            f"at most {MOST_OVER_IDEAL} times the ideal",
            f"{over:.2f} times",
            over <= MOST_OVER_IDEAL,
        ),
        Target(
            "The same on 4 workers of 8 slots, against 1",
            f"at least {LEAST_SPEED_UP} times faster",
            f"{speed_up:.2f} times",
            speed_up >= LEAST_SPEED_UP,
        ),
    ]


def steadiness(bench: Bench, batches: int) -> list[Target]:
    bench.staff(1, AT_ONCE)
    done, rows = 0, []
    for _ in range(batches):
        batch = bench.run()
        done += batch.rollouts
        rows.append((done, *bench.footprint(), batch.seconds))
    shown = [(f"{count:,}", f"{memory:.1f}", files, f"{seconds:.1f}") for count, memory, files, seconds in rows]
    say(table(["Rollouts so far", "Worker's memory, MiB", "Open files", "Seconds for this batch"], shown))
    (few, *first, _), (many, *last, _) = rows[0], rows[-1]
    return [
        Target(
            f"Worker's {what}, after {few:,} and {many:,} rollouts",
            f"flat: at most {MOST_GROWTH - 1:.0%} more",
            f"{early:.0f} and {late:.0f}",
            late <= early * MOST_GROWTH,
        )
        for what, early, late in zip(("memory in MiB", "open files"), first, last, strict=True)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the rollouts, to see that it runs")
    options = parser.parse_args()
    model, load = TimedModel(), os.getloadavg()[0]
    say(
        "## Rollouts on a team install",
        "PostgreSQL (waiting for the disk), Redis, the site and the workers as real processes, all on this machine. "
        f"The model is simulated: a rollout is one call of {ROLLOUT_SECONDS:g} s, and the ideal is that for each round "
        f"of the slots. {os.cpu_count()} cores, with a load of {load:.1f} beforehand.",
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving("timed", model) as url,
        Team(scratch, slots=AT_ONCE, durable=True) as team,
    ):
        bench = Bench(team, model, url, 96 if options.quick else 1000)
        return conclude([*speed(bench), *steadiness(bench, 2 if options.quick else 10)])


if __name__ == "__main__":
    sys.exit(main())
