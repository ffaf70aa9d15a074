"""Checking a run's evidence with no server and no model: its hashes, its scores, and each of its decisions."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evolution import acceptance, evidence, outcomes, plans, racing, scorers, splitting
from evolution.acceptance import Decision
from evolution.options import Options
from evolution.progress import Step
from evolution.scores import Ask, record_of
from evolution.task import Split, Task
from metrics.digests import digest_of
from skills import files
from workspaces.errors import Invalid, PawlError

_MOST_PROBLEMS = 20


@dataclass
class Report:
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    receipt: str = ""
    """Whoever rewrites all the evidence consistently changes this, and the run's page shows the true one."""
    simulated: bool = False
    files: int = 0
    scores: int = 0
    decisions: int = 0


class _Unrecorded(Exception):
    pass


def verify(folder: Path) -> Report:
    if not any((folder / name).is_file() for name in (evidence.RECEIPT, evidence.SEAL, evidence.LEDGER)):
        raise Invalid(f"{folder} holds no {evidence.RECEIPT}. Give the folder that `pawl export` wrote.")
    report = Report()
    try:
        for problem in _problems(folder, report):
            report.problems.append(problem)
            if len(report.problems) == _MOST_PROBLEMS:
                break
    except _Unrecorded as error:
        report.problems.append(f"A decision needs a score that is not in {evidence.SAMPLES}: {error}.")
    except (FileNotFoundError, IsADirectoryError) as error:
        report.problems.append(f"{Path(error.filename).name} is missing.")
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        report.problems.append(f"The evidence is not in the form that Pawl writes ({type(error).__name__}).")
    return report


def _problems(folder: Path, report: Report) -> Iterator[str]:
    text = (folder / evidence.RECEIPT).read_bytes()
    report.receipt = evidence.sha256(text)
    if (folder / evidence.SEAL).read_bytes() != f"{report.receipt}  {evidence.RECEIPT}\n".encode():
        yield f"{evidence.RECEIPT} does not have the hash that {evidence.SEAL} gives."
        return
    receipt = json.loads(text)
    if receipt["format"] > evidence.FORMAT:
        raise Invalid(f"This evidence has format {receipt['format']}, from a newer Pawl. Upgrade to check it.")
    report.simulated, report.files = receipt["simulated"], len(receipt["files"])
    if altered := list(_altered(folder, receipt["files"])):
        yield from altered
        return
    yield from _Replay(folder, receipt, report).problems()


def _altered(folder: Path, hashes: Mapping[str, str]) -> Iterator[str]:
    present = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    for name, expected in hashes.items():
        if name not in present:
            yield f"{name} is missing."
            continue
        with present[name].open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != expected:
                yield f"{name} was altered."
    for name in sorted(present.keys() - hashes.keys() - {evidence.RECEIPT, evidence.SEAL}):
        if not Path(name).name.startswith("."):  # A file browser's own.
            yield f"{name} was added."


class _Replay:
    def __init__(self, folder: Path, receipt: Mapping[str, Any], report: Report) -> None:
        self.folder, self.receipt, self.report = folder, receipt, report
        self.options, self.pins = Options.model_validate(receipt["options"]), receipt["preflight"]["pins"]
        tasks = splitting.ordered(Task(**{**row, "split": Split(row["split"])}) for row in self._rows(evidence.TASKS))
        self.tasks = {task.id: task for task in tasks}
        sizes = receipt["preflight"]["tasks"]
        self.seats = splitting.seats(tasks)
        self.splits = {split: keys[: sizes[split]] for split, keys in splitting.distinct(self.seats).items()}
        self.steps = [Step.model_validate(row) for row in self._rows(evidence.LEDGER)]
        self.scores: dict[int, dict[Ask, float | None]] = {}

    def problems(self) -> Iterator[str]:
        yield from self._inputs()
        yield from self._samples()
        yield from self._decisions()
        yield from self._result()

    def _rows(self, name: str) -> Iterator[dict[str, Any]]:
        with (self.folder / name).open("rb") as stream:
            yield from map(json.loads, stream)

    def _look(self, epoch: int, asks: Sequence[Ask]) -> dict[Ask, float]:
        known = self.scores.get(epoch, {})
        if missing := [ask for ask in asks if ask not in known]:
            raise _Unrecorded(f"task {missing[0].task!r} on {missing[0].candidate[:12]}")
        return {ask: score for ask in asks if (score := known[ask]) is not None}

    def _inputs(self) -> Iterator[str]:
        if splitting.digest_of(self.tasks.values()) != self.pins["tasks"]:
            yield "The tasks are not those that the preflight pinned."
        if digest_of(self.receipt["options"]) != self.pins["options"]:
            yield "The options are not those that the preflight pinned."
        if self.receipt["kind"] == "evolve":
            held = splitting.distinct(self.seats)
            used = len(self.splits[Split.DEV]), len(self.splits[Split.LOCKED])
            if used != plans.usable(self.options, len(held[Split.DEV]), len(held[Split.LOCKED])):
                yield "It used another part of the dev or the locked split than its budget gives."
        yield from self._candidates()

    def _candidates(self) -> Iterator[str]:
        whole = set()
        for row in self._rows(evidence.CANDIDATES):
            blobs = {
                path: self.folder / evidence.BLOBS / Path(each["blob"]).name for path, each in row["files"].items()
            }
            held = {
                path: files.File(blobs[path].read_bytes(), each["executable"]) for path, each in row["files"].items()
            }
            whole.add(files.digest_of(held))
        for candidate in sorted({self.pins["start"], *(step.candidate for step in self.steps if step.dev)} - whole):
            yield f"The files of the candidate {candidate[:12]} are not those that were scored."

    def _samples(self) -> Iterator[str]:
        try:
            scorer = scorers.load(self.options.scorer, self.options.scorer_options)
        except PawlError as error:
            if self.options.scorer in scorers.BUILT_IN:
                raise ValueError(error) from None
            scorer = None
            self.report.notes.append(f"Single scores were taken as recorded, and not recomputed. {error}")
        rollouts = 0
        for number, row in enumerate(self._rows(evidence.SAMPLES), start=1):
            task, rollouts = self.tasks[row["task"]], rollouts + row["rollouts"]
            known, ask = self.scores.setdefault(row["epoch"], {}), Ask(row["candidate"], task.id, row["repeat"])
            if ask in known:
                yield f"Sample {number} is a second go at a rollout that was scored already."
            if (row["score"] is None) != (row["attempt"] is None):
                yield f"Sample {number} has an output and no score, or a score and no output."
                continue
            known[ask] = row["score"]
            if task.split == Split.LOCKED and row["generation"] <= len(self.steps):
                yield f"Sample {number} read a locked task before the search was over."
            if scorer and row["score"] is not None:
                score = 0 if row["crashed"] else scorer.grade(task, scorers.Attempt(**row["attempt"])).value
                self.report.scores += 1
                if not _same(score, row["score"]):
                    yield f"Sample {number} is recorded with the score {row['score']:g}, and earns {score:g}."
        if not rollouts == self.receipt["rollouts"] <= (self.options.budget or 0):
            yield f"The samples took {rollouts:,} rollouts, which is not the receipt's count or is past the budget."

    def _decisions(self) -> Iterator[str]:
        start = best = self.pins["start"]
        epoch, error_spent = 0, 0.0
        for number, step in enumerate(self.steps, start=1):
            look, decision = partial(self._look, step.epoch), step.decision
            best, epoch = best if step.epoch == epoch else start, step.epoch
            is_sound = step.number == number
            if step.race:
                finish = racing.run(step.race, look)
                is_sound &= _agree(finish, step.finish) and step.race.candidate == step.candidate
                is_sound &= all(self.tasks[t].split == Split.TRAIN for t in (*step.race.aimed, *step.race.others))
                decision = Decision.KEEP if finish.kept else Decision.DROP
            if trial := step.trial:
                ruling = acceptance.decide(trial, self.splits[Split.DEV], look, self.options)
                is_sound &= _agree(ruling, step.ruling)
                is_sound &= (trial.candidate, trial.start, trial.best) == (step.candidate, start, best)
                is_sound &= error_spent + trial.error_rate <= self.options.alpha + 1e-12
                error_spent += 0 if ruling.proven else trial.error_rate
                decision, best = ruling.decision, trial.candidate if ruling.decision == Decision.PROMOTE else best
            self.report.decisions += bool(step.race or step.trial)
            if not is_sound or (decision, best) != (step.decision, step.best):
                yield f"The decision of generation {number} does not follow from its scores."
        if best != self.receipt["best"] or (self.receipt["promoted"] and best == start):
            yield "The receipt names another best candidate than the decisions lead to."

    def _result(self) -> Iterator[str]:
        epoch, start, best = self.steps[-1].epoch if self.steps else 0, self.pins["start"], self.receipt["best"]
        look = partial(self._look, epoch)
        if self.receipt["kind"] == "evolve":
            known = self.scores.get(epoch, {})
            before, after = (record_of({a: s for a, s in known.items() if a.candidate == c}) for c in (start, best))
            found = {
                "locked": outcomes.read_locked(look, start, best, self.splits[Split.LOCKED]),
                "regressions": outcomes.regressions(before, after),
            }
        else:
            seats = {key: seat for key, seat in self.seats.items() if self.options.covers(seat.split)}
            found = outcomes.evaluate(look, start, seats, self.options.tries)
        for name, value in found.items():
            if not _same(value, self.receipt["result"][name]):
                yield f"The receipt's “{name}” is not what the scores come to."


def _agree(replayed: BaseModel, recorded: BaseModel | None) -> bool:
    """In all but the wording, which another version of Pawl may have changed."""
    return recorded is not None and replayed.model_dump(exclude={"reason"}) == recorded.model_dump(exclude={"reason"})


def _same(one: Any, other: Any) -> bool:
    """Up to the last bits of a float, in which two machines may differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, abs_tol=1e-9)
    return bool(one == other)
