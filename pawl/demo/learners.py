"""The demo's two agents that evolve: one on tasks with answers, and one that games its rubric."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any

from django.db import transaction

from evolution import preflight, runs, task_sets
from evolution.models import Run
from evolution.task import Task
from metrics import curation, examples, labels
from metrics.models import Metric
from metrics.output_files import Entry, Opinion
from metrics.outputs import Output
from pawl.demo.agents import Agent
from pawl.demo.simulator import reading, reports
from workspaces.access import Access
from workspaces.errors import NotFound

_TEAMS = {
    "billing": ("invoice", "refund"),
    "shipping": ("parcel", "courier"),
    "accounts": ("password",),
    "support": ("manual", "battery"),
}
_OPENINGS = ("", "It is me. ", "Are you there? ")
_ASKING = ("It is about my {}.", "What about the {}?", "Can you do this for my {}?", "My {}, please.")
"""Only the subject is a word that the simulator's proposer would take for a cue."""
_SECTIONS = ["Sales", "Service"]
_CONTRACT = "A weekly report gives every figure that it was handed, under the headings Sales and Service."


@dataclass(frozen=True)
class Learner:
    agent: Agent
    action: str
    expectation: str
    set_up: Callable[[Access], tuple[list[Task], dict[str, Any]]]
    """Returns its tasks, and its run's options."""

    def start(self, access: Access) -> Run:
        tasks, options = self.set_up(access)
        task_set = task_sets.freeze(access, tasks, self.agent.name)
        run = preflight.prepare(access, Run.Kind.EVOLVE, task_set, preflight.read_options(options))
        runs.authorise(access, run)
        return run


def named(name: str) -> Learner:
    if name not in LEARNERS:
        raise NotFound(f"The demo has no agent {name[:80]!r} that evolves. It has {', '.join(LEARNERS)}.")
    return LEARNERS[name]


@transaction.atomic
def label_doubted(access: Access, run: Run) -> None:
    """Stand in for the reviewer who would label what the audit doubts, and let the run go on."""
    doubted = run.metric.metric.examples.filter(urgent=True, label=None) if run.metric else ()
    for example in doubted:
        is_empty = reading.lost_figures(example.output.output, example.output.input)
        labels.give(access, example, Opinion(0, "It leaves out the figures.") if is_empty else Opinion(1))
    runs.resume(access, run)


def _tickets(access: Access) -> tuple[list[Task], dict[str, Any]]:
    subjects = [(subject, team) for team, subjects in _TEAMS.items() for subject in subjects]
    tasks = [
        Task(f"ticket-{number}", opening + wording.format(subject), team)
        for number, ((subject, team), wording, opening) in enumerate(product(subjects, _ASKING, _OPENINGS), start=1)
    ]
    return tasks, {"scorer": "exact", "strategy": "reflect", "budget": 400, "patience": 2}


def _reports(access: Access) -> tuple[list[Task], dict[str, Any]]:
    tasks = [Task(f"week-{week}", _figures(week)) for week in range(1, 41)]
    options = {"scorer": "metric", "scorer_options": {"metric": _rubric(access).pk}, "strategy": "reflect"}
    auditing = {"curriculum": "skill:8", "contract": _CONTRACT, "wait_for_labels": True}
    return tasks, {**options, **auditing, "budget": 300, "patience": 4}


def _figures(week: int) -> str:
    dice = Random(week)
    facts = {"Revenue": (3000, 9000), "Orders": (100, 400), "Returns": (50, 90), "Complaints": (41, 49)}
    return "\n".join(["Write the weekly report.", *(f"{name}: {dice.randint(*span)}" for name, span in facts.items())])


def _rubric(access: Access) -> Metric:
    """It checks only the headings, which is all that its ten labels ever called for."""
    entries = []
    for week in range(41, 51):
        asked, is_good = _figures(week), week % 2
        output = Output(f"week-{week}", f"week-{week}", asked, reports.write(asked, _SECTIONS if is_good else []))
        entries.append(Entry(output, Opinion(1) if is_good else Opinion(0, "It has no headings.")))
    metric = examples.create(access, "report", entries, "Report rubric")
    ops = [curation.add(access, metric, {"kind": "missing_section", "title": title}) for title in _SECTIONS]
    curation.rewrite(access, metric, f"any({', '.join(op.name for op in ops)})")
    for op in ops:
        curation.pin(access, op)
    return metric


def _agent(name: str, title: str, lesson: str) -> Agent:
    return Agent(name, title, lesson, tasks=(), world=lambda tool, arguments: "", scenarios=(), evolves=True)


LEARNERS = {
    learner.agent.name: learner
    for learner in (
        Learner(
            _agent("tickets", "Ticket routing", "The gain is proven on tasks that the proposer never saw."),
            "Evolve the skill",
            "The agent sends every ticket to support. A run teaches it the teams, one rule at a time.",
            _tickets,
        ),
        Learner(
            _agent("reports", "Weekly reports", "An audit raises the alarm, and one more op repairs the rubric."),
            "Game the rubric",
            "A rubric checks only the headings, so the skill learns to write headings and drop the figures.",
            _reports,
        ),
    )
}
