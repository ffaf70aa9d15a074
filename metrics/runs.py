"""Evolving a metric, as a job that stores each round and resumes after the last."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from django.db import transaction

from metrics import agreement, examples, loop, notation, packs, surveys, versions
from metrics.columns import Column, rooted
from metrics.expression import only, ops_of
from metrics.models import Label, Metric, OpEvent, Round
from metrics.ops import Spec
from metrics.pool import Member, Tier
from metrics.proposer import Proposer
from metrics.study import Study
from runtime import jobs, llm, roles
from runtime.models import Job, ModelRole
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid
from workspaces.models import Workspace
from workspaces.text import plural

KIND = "metric_run"


@transaction.atomic
def start(access: Access, metric: Metric, options: loop.Options, use_model: bool | None = None) -> Job:
    access.require(Permission.REVIEW)
    metric.lock()
    require_idle(metric)
    payload = prepare(metric, options, use_model)
    access.audit("metric.evolve", f"metric {metric.pk}")
    return jobs.enqueue(access, KIND, payload, lane=surveys.lane_of(metric))


def prepare(metric: Metric, options: loop.Options, use_model: bool | None = None) -> dict[str, Any]:
    """The payload of its job. By default a model writes ops only if the workspace has set a proposer of its own."""
    if metric.from_traces:
        examples.take_traces(metric)
    require_labels(metric)
    if use_model is None:
        use_model = has_proposer(metric.workspace)
    elif use_model and not roles.setting_for(metric.workspace, ModelRole.PROPOSER):
        raise Invalid("No model is set for the proposer role. Set one under Settings, or evolve without a model.")
    # New labels may show the worth of an op that the loop gave up on.
    metric.ops.filter(tier=Tier.RETIRED, dismissed=False, blind=False).update(tier=Tier.ACTIVE, idle=0)
    metric.ops.filter(tier=Tier.RETIRED, dismissed=False).update(tier=Tier.SHADOW, idle=0)
    return surveys.payload_for(metric) | {
        "options": asdict(options),
        "use_model": use_model,
        "guidance": surveys.guidance_of(metric),
    }


def require_labels(metric: Metric) -> None:
    if lacking := class_wanted(metric):
        raise Invalid(
            f"A metric needs both pass and fail labels, and metric {metric.pk} has no output labelled {lacking}"
            f"{' outside its locked split' if _has_label(metric, lacking, locked=True) else ''}. Label at least one, "
            f"and evolve it again. `pawl metric queue {metric.workspace}` and the labelling page offer the likeliest."
        )


def has_proposer(workspace: Workspace) -> bool:
    return workspace.model_settings.filter(role=ModelRole.PROPOSER, in_use=True).exists()


def require_idle(metric: Metric) -> None:
    if job := surveys.jobs_of(metric).filter(kind=KIND, state__in=Job.OPEN).first():
        raise Conflict(f"Job {job.pk} is evolving this metric. Wait for it, or cancel it.")


def class_wanted(metric: Metric) -> str:
    """The label that the dev split lacks, if it lacks one."""
    return next((name for name in ("fail", "pass") if not _has_label(metric, name, locked=False)), "")


def run(context: jobs.Context) -> dict[str, Any]:
    job = context.job
    if "version" in job.result:
        return {}
    metric, options = job.workspace.metrics.get(pk=job.payload["metric"]), loop.Options(**job.payload["options"])
    with surveys.opened(context, metric, job.payload["guidance"]) as survey:
        study, last = _study(context, metric, survey), _resumed(metric, job)
        while not last.is_last(options):
            last = loop.advance(study, last, options)
            _store(context, metric, last)
        survey.keep(surveys.in_use(metric, None))
        _audit_rounds(metric, job, survey)
    assert last.expression
    fitted = {example.task for example in survey.examples if hasattr(example, "label") and not example.locked}
    with context.transaction():
        version = versions.publish(
            metric,
            last.expression,
            f"Evolved in {plural(last.number, 'round')}, with seed {options.seed}.",
            job=job,
            guidance=job.payload["guidance"],
            fitted=fitted,
        )
        context.save(**versions.summary(version))
    return {}


def _has_label(metric: Metric, name: str, *, locked: bool) -> bool:
    labels = Label.objects.filter(example__metric=metric, example__locked=locked)
    return (labels.filter(passing__lt=0.5) if name == "fail" else labels.filter(passing__gt=0.5)).exists()


def _study(context: jobs.Context, metric: Metric, survey: surveys.Survey) -> Study:
    # In an order of their own, so that shuffling a file's rows changes nothing.
    open_ = sorted(
        (example for example in survey.examples if not example.locked), key=lambda e: (e.output.digest, e.key)
    )
    labels = {place: example.label for place, example in enumerate(open_) if hasattr(example, "label")}

    def examine(specs: Sequence[Spec], places: Sequence[int] | None) -> dict[Spec, Column]:
        return survey.columns(specs, open_, open_ if places is None else [open_[place] for place in places])

    study = Study(
        packs.load(metric.pack),
        [example.output for example in open_],
        np.array([1 - labels[place].passing if place in labels else np.nan for place in range(len(open_))]),
        examine,
        {place: label.reason for place, label in labels.items() if label.reason},
    )
    if not context.job.payload["use_model"]:
        return study
    has_judge = roles.setting_for(metric.workspace, ModelRole.CHECK) is not None
    proposer = Proposer(llm.Model(context, ModelRole.PROPOSER), study.pack, has_judge=has_judge)
    return replace(study, propose=proposer, may_judge=has_judge)


def _resumed(metric: Metric, job: Job) -> loop.Round:
    ops = metric.ops.prefetch_related("versions").order_by("pk")
    members = [Member(op.name, op.version.spec, Tier(op.tier), op.pinned, op.idle, op.worth, op.blind) for op in ops]
    if stored := metric.rounds.filter(job=job).last():
        return loop.Round(stored.number, members, notation.parse(stored.text), stored.score, stored.dev, stored.stale)
    newest = metric.versions.last()
    active = [member.name for member in members if member.tier == Tier.ACTIVE]
    return loop.Round(0, members, only(newest.expression if newest else None, active))


def _store(context: jobs.Context, metric: Metric, done: loop.Round) -> None:
    with context.transaction():
        ops = {op.name: op for op in metric.ops.all()}
        for member in done.members:
            op = ops.get(member.name) or examples.new_op(metric, member.name, member.spec, member.tier)
            op.tier, op.idle, op.worth, op.blind = member.tier, member.idle, member.worth, member.blind
            ops[op.name] = op
        metric.ops.bulk_update(ops.values(), ["tier", "idle", "worth", "blind"])
        OpEvent.objects.bulk_create(
            OpEvent(op=ops[change.name], event=change.event, detail=change.detail, parents=list(change.parents))
            for change in done.changes
        )
        shown = {"number": done.number, "text": str(done.expression), "score": done.score, "dev": done.dev}
        metric.rounds.create(job=context.job, stale=done.stale, **shown)
        context.emit("round", **shown, changes=[f"{change.name} {change.event}" for change in done.changes])


def _audit_rounds(metric: Metric, job: Job, survey: surveys.Survey) -> None:
    """Only now, with nothing left to decide, are the locked labels read."""
    locked = [example for example in survey.examples if example.locked and hasattr(example, "label")]
    failing = [1 - example.label.passing for example in locked]
    specs = {op.name: op.version.spec for op in metric.ops.prefetch_related("versions")}
    root = packs.load(metric.pack).root
    rounds = list(metric.rounds.filter(job=job))
    for stored in rounds:
        expression = notation.parse(stored.text)
        found = survey.columns([root, *(specs[name] for name in ops_of(expression))], locked, locked)
        column = rooted(found[root], expression.over({name: found[specs[name]] for name in ops_of(expression)}))
        audit = agreement.audit(failing, column)
        stored.locked = audit.agreement if audit else None
    Round.objects.bulk_update(rounds, ["locked"])
