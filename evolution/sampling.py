"""The job that makes one sample: a rollout of a candidate on a task, and its score."""

from dataclasses import asdict
from typing import Any

from django.db.models import F

from evolution import scorers, task_sets
from evolution.kit import Kit
from evolution.models import Run, Sample
from evolution.scorers import Attempt, Score
from evolution.scorers.metric import Metric
from evolution.task import Split
from metrics import versions
from runtime import jobs, ledger
from runtime.models import Job, ModelCall
from skills import snapshots
from traces import conversation, rollouts
from traces.agents.briefing import choose_skills
from traces.agents.task import AgentFailed
from traces.models import Trace
from workspaces.errors import PawlError

KIND = "run_sample"
FAULTS_A_SAMPLE = 3
OUTAGE = 6
"""So many faults in a row stop the run, which can be resumed."""
RAN_OUT = "The budget ran out."
_FEEDBACK_CHARACTERS = 4_000


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    sample = Sample.objects.select_related("run__main", "snapshot", "task").get(pk=payload["sample"])
    run = sample.run
    if sample.state != Sample.State.PENDING or run.pausing or run.faults_in_a_row >= OUTAGE:
        return {}
    earlier = _earlier(sample)
    if not (earlier or _pay(context, sample)):
        return {}
    metric = versions.of_workspace(context.job.workspace).get(pk=payload["version"]) if payload["version"] else None
    kit = Kit(context, snapshots.load(run.main), sample.snapshot, metric)
    try:
        score = _score(sample, kit, earlier)
    except PawlError as error:
        if ledger.is_past_allowance(str(error)):
            if not _may_yet_fit(context.job):  # Another try would pay again for the calls that did fit.
                sample.faults += FAULTS_A_SAMPLE if _was_answered(context.job) else 1
            _fault(context, sample, RAN_OUT, refund=not earlier, counts=False)
        else:
            # A provider that keeps refusing one task, as a content filter does, is not down.
            is_refused_again = bool(kit.performance and kit.performance.rejected and sample.faults)
            sample.faults += 1
            _fault(context, sample, str(error), refund=not earlier, counts=not is_refused_again)
        return {}
    sample.state, sample.score = Sample.State.SCORED, score.value
    sample.feedback = score.feedback[:_FEEDBACK_CHARACTERS]
    sample.skills, sample.trace_id = (earlier.skills, earlier.trace_id) if earlier else (_skills(kit), None)
    kept = kit.performance if sample.task.split == Split.TRAIN else None  # An agent's token can read any trace.
    with rollouts.saving(context, kept, Trace.Source.REPLAYED) if kept else context.transaction() as rollout:
        if rollout:
            sample.trace = rollout.trace
        sample.save()
        Run.objects.filter(pk=run.pk, faults_in_a_row__gt=0).update(faults_in_a_row=0)
        context.emit("sample", generation=sample.generation, done=run.rollouts + (not earlier), total=run.budget)
        jobs.finish(context)
    return {}


def _earlier(sample: Sample) -> Sample | None:
    """The same rollout, as an earlier metric scored it."""
    same = {"snapshot": sample.snapshot_id, "task": sample.task_id, "repeat": sample.repeat}
    return sample.run.samples.filter(**same, state=Sample.State.SCORED).last() if sample.epoch else None


def _pay(context: jobs.Context, sample: Sample) -> bool:
    """The budget's one gate. It is passed before the rollout, so no crash can take a run beyond it."""
    with context.transaction():
        paid = Run.objects.filter(pk=sample.run_id, rollouts__lt=F("budget")).update(rollouts=F("rollouts") + 1)
        if paid:
            sample.rollouts += 1
        else:
            sample.state, sample.feedback = Sample.State.VOID, RAN_OUT
        sample.save(update_fields=["rollouts", "state", "feedback"])
    return bool(paid)


def _score(sample: Sample, kit: Kit, earlier: Sample | None) -> Score:
    options, task = sample.run.options, sample.task.task
    scorer = scorers.load(options.scorer, options.scorer_options)
    try:
        if earlier and earlier.crashed:
            raise AgentFailed(earlier.feedback)
        if earlier and isinstance(scorer, Metric):
            attempt = scorer.reexamine(task, Attempt(**earlier.attempt), kit)
        else:
            attempt = scorer.attempt(task, kit)
    except (AgentFailed, PawlError) as error:
        # A provider that takes the start's prompt and refuses a candidate's has found a flaw in the candidate.
        is_refused = kit.performance and kit.performance.rejected and sample.snapshot_id != sample.run.start_id
        if isinstance(error, PawlError) and not is_refused:
            raise
        sample.crashed, sample.attempt = True, asdict(Attempt(kit.answer))
        return Score(0.0, str(error))
    sample.attempt = task_sets.as_stored(asdict(attempt))  # `pawl verify` grades that.
    score = scorer.grade(task, Attempt(**sample.attempt))
    if not 0 <= score.value <= 1:
        raise PawlError(f"The {options.scorer} scorer gave {score.value!r:.40}, and a score must be from 0 to 1.")
    return Score(float(score.value), score.feedback)


def _skills(kit: Kit) -> list[str] | None:
    skills = snapshots.load(kit.snapshot).skills
    if not skills:
        return []
    if kit.performance is None or not kit.main.manifest.agent.is_builtin:
        return None
    messages = kit.performance.messages
    used = {skill.name for skill in choose_skills(skills, conversation.user_turns(messages))}
    return sorted(used | (conversation.skills_read(messages) & {skill.name for skill in skills}))


def _may_yet_fit(job: Job) -> bool:
    """A call under way holds the most that it could cost, and gives back the rest."""
    siblings = ModelCall.objects.filter(job__parent=job.parent_id, job__state=Job.State.RUNNING)
    return siblings.filter(state=ModelCall.State.PENDING).exists()


def _was_answered(job: Job) -> bool:
    return job.model_calls.filter(state=ModelCall.State.ANSWERED).exists()


def _fault(context: jobs.Context, sample: Sample, cause: str, *, refund: bool, counts: bool) -> None:
    """A rollout that no model answered cost nothing, and is not counted."""
    refund = refund and not _was_answered(context.job)
    sample.rollouts, sample.feedback = sample.rollouts - refund, cause
    if sample.faults >= FAULTS_A_SAMPLE:
        sample.state = Sample.State.VOID
    with context.transaction():
        sample.save(update_fields=["faults", "rollouts", "feedback", "state"])
        Run.objects.filter(pk=sample.run_id).update(
            faults_in_a_row=F("faults_in_a_row") + int(counts), rollouts=F("rollouts") - int(refund)
        )
        context.emit("fault", cause=cause)
