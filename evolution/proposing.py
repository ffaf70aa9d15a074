"""The job that asks a strategy for one proposal. All that it is shown comes from the train split."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from evolution import guarding, lifecycle, splitting, task_sets
from evolution.acceptance import Decision
from evolution.desk import StoredDesk
from evolution.models import Generation, Run, Sample
from evolution.preflight import Cast
from evolution.strategies.contract import Brief, Capsule, Past, Proposal, Unusable
from evolution.task import Split
from evolution.world import Mutation
from runtime import jobs
from skills import diffs, snapshots
from skills.contents import Contents
from traces import conversation
from workspaces.text import one_line

KIND = "run_proposal"
RECENT_CAPSULES = 2_000
_PAST = 50
_DIFF_CHARACTERS = 20_000
_ACTIONS = 30


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    generation = Generation.objects.select_related("run__main").get(run=payload["run"], number=payload["number"])
    if generation.proposal is not None:
        return {}
    cast, run = Cast.of(generation.run.options), generation.run
    brief = _brief(run, cast, payload)
    assert cast.strategy
    try:
        proposal = cast.strategy.propose(brief, StoredDesk(context))
    except Unusable as error:
        proposal = Proposal(brief.parent.files, str(error), brief.memory)
    generation.proposal = _guard(generation, brief, proposal).model_dump(mode="json") if proposal else {}
    generation.memory = dict(proposal.memory if proposal else brief.memory)
    with context.transaction():
        generation.save()
        context.emit("proposal", generation=generation.number)
    return {}


def capsules(run: Run, epoch: int) -> list[Capsule]:
    """Oldest first. Those with no skill in play are all there, since lift is measured against them."""
    scored = _training(run).filter(epoch=epoch).order_by("-pk")
    rows = {*scored[:RECENT_CAPSULES], *scored.filter(skills=[])[:RECENT_CAPSULES]}
    return [_capsule(sample) for sample in sorted(rows, key=lambda sample: sample.pk)]


def _training(run: Run) -> QuerySet[Sample]:
    return run.samples.filter(state=Sample.State.SCORED, task__split=Split.TRAIN).select_related("task")


def _brief(run: Run, cast: Cast, payload: dict[str, Any]) -> Brief:
    options, epoch = run.options, run.progress.epoch
    scored = _training(run).filter(epoch=epoch, snapshot__digest=payload["parent"]).select_related("trace")
    shown = [scored.get(task__key=task, repeat=repeat) for task, repeat in payload["shown"]]
    earlier = list(run.generations.filter(number__lt=payload["number"]).exclude(proposal=None).order_by("-pk")[:_PAST])
    tasks = task_sets.tasks_of(run.task_set) if cast.scorer.targets_are_answers else []
    # A failure's duplicate, taken as an example, would give its answer away.
    training = set(splitting.distinct(splitting.seats(tasks))[Split.TRAIN])
    return Brief(
        generation=payload["number"],
        seed=options.seed,
        parent=snapshots.load(run.workspace.snapshots.get(digest=payload["parent"])),
        manifest=snapshots.load(run.main).manifest,
        skill_characters=options.skill_characters,
        shown=[_capsule(sample, "\n".join(_actions(sample))) for sample in shown],
        capsules=capsules(run, epoch),
        examples=[task for task in tasks if task.id in training],
        past=[_past(generation) for generation in reversed(earlier) if generation.proposal],
        memory=earlier[0].memory if earlier else {},
    )


def _capsule(sample: Sample, actions: str = "") -> Capsule:
    skills = None if sample.skills is None else tuple(sample.skills)
    task, output = sample.task.task, sample.attempt["output"]
    return Capsule(task.id, task.input, output, sample.score or 0, sample.feedback, skills, sample.generation, actions)


def _actions(sample: Sample) -> Iterator[str]:
    for call in conversation.calls_in(sample.trace.conversation if sample.trace else ())[:_ACTIONS]:
        yield f"{one_line(f'{call.tool}({call.arguments})', 300)} -> {one_line(call.result or '', 300)}"


def _past(generation: Generation) -> Past:
    """A ruling's reason is left out, as it tells of the dev split."""
    step = generation.step
    kept = step.finish.kept if step.finish else step.decision != Decision.DROP
    reason = step.finish.reason if step.finish else step.note
    summary, restored = generation.proposal["summary"], generation.proposal["restored"]
    if restored:  # The diff would show it what a protected file holds.
        return Past(generation.number, summary, "", kept, f"{reason} It may not change {', '.join(restored[:5])}.")
    return Past(generation.number, summary, generation.diff, kept, reason)


def _guard(generation: Generation, brief: Brief, proposal: Proposal) -> Mutation:
    """Leaves on the generation the candidate's snapshot, and the diff of what was attempted."""
    parent = brief.parent
    guarded = guarding.guard(parent.files, proposal.files, brief.manifest, brief.skill_characters)
    generation.diff = diffs.unified(diffs.diff(parent.files, proposal.files))[:_DIFF_CHARACTERS]
    said: dict[str, Any] = {"summary": one_line(proposal.summary, 500), "restored": tuple(guarded.restored)}
    if guarded.refusal or guarded.files == parent.files:
        idle = "It changed only files that it may not change." if guarded.restored else "It changed nothing."
        return Mutation(refusal=guarded.refusal or idle, **said)
    generation.snapshot = snapshots.store(generation.run.workspace, guarded.files)
    events = {
        event.skill: event for event in (*lifecycle.events_between(parent, Contents(guarded.files)), *proposal.events)
    }
    aimed = None
    if proposal.aimed is not None:
        training = generation.run.task_set.tasks.filter(split=Split.TRAIN, key__in=proposal.aimed[:500])
        known = set(training.values_list("key", flat=True))
        aimed = tuple(task for task in proposal.aimed if task in known)
    return Mutation(
        candidate=generation.snapshot.digest,
        tidying=proposal.tidying,
        aimed=aimed,
        events=tuple(map(asdict, events.values())),
        **said,
    )
