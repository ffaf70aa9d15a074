"""A metric's versions: publishing one, auditing it, and comparing two."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from metrics import agreement
from metrics.columns import Column, answer_at, column_of, rooted, unpack
from metrics.expression import Expression, ops_of
from metrics.models import Example, Label, Metric, MetricVersion
from metrics.pool import Tier
from runtime.models import Job
from workspaces.errors import Invalid, NotFound
from workspaces.models import Workspace

_CHANGES_LISTED = 50


@dataclass(frozen=True)
class Difference:
    added: list[str]
    removed: list[str]
    edited: list[str]
    compared: int
    """How many unlocked examples both versions have graded."""
    changed: int
    examples: list[tuple[Example, str, str]]
    """Some on which the verdict changed, each with the old verdict and the new."""


@transaction.atomic
def publish(
    metric: Metric,
    expression: Expression,
    note: str,
    *,
    guidance: Sequence[str],
    fitted: Collection[str],
    job: Job | None = None,
) -> MetricVersion:
    metric.lock()
    ops = {op.name: op for op in metric.ops.prefetch_related("versions")}
    for name in ops_of(expression):
        if name not in ops or ops[name].tier not in (Tier.ACTIVE, Tier.SHADOW):
            usable = ", ".join(name for name, op in ops.items() if op.tier in (Tier.ACTIVE, Tier.SHADOW))
            raise Invalid(f"The expression cannot use {name}. The ops that it can use are {usable}.")
    earlier = metric.versions.last()
    simulated = bool(earlier and earlier.simulated) or bool(job and job.model_calls.filter(simulated=True).exists())
    version = metric.versions.create(
        number=earlier.number + 1 if earlier else 1,
        text=str(expression),
        note=note,
        job=job,
        simulated=simulated or metric.examples.filter(trace__simulated=True).exists(),
        guidance=list(guidance),
        fitted=sorted({*fitted, *(earlier.fitted if earlier else [])}),
    )
    version.op_versions.set(op.version for op in ops.values() if op.tier == Tier.ROOT or op.name in ops_of(expression))
    return version


def of_workspace(workspace: Workspace) -> QuerySet[MetricVersion]:
    return MetricVersion.objects.filter(metric__workspace=workspace).select_related("metric").order_by("pk")


def choose(workspace: Workspace, metric: int | None = None, number: int | None = None) -> MetricVersion:
    """By default, the newest version of any metric."""
    if number and not metric:
        raise Invalid("A version's number needs its metric too.")
    wanted = {key: value for key, value in {"metric": metric, "number": number}.items() if value}
    if version := of_workspace(workspace).filter(**wanted).last():
        return version
    what = f"version {number} of metric {metric}" if number else f"evolved metric {metric or ''}".strip()
    raise NotFound(f"This workspace has no {what}. Evolve one with `pawl metric evolve`, or under Metrics.")


def graded(version: MetricVersion) -> tuple[Column, int]:
    """Its verdicts on its metric's examples, and the examples that all its ops have seen."""
    seen = -1
    for op in version.ops.values():
        seen &= op.seen
    columns = {name: op.column for name, op in version.ops.items()}
    return rooted(columns[version.root], version.expression.over(columns)), seen


def audit(version: MetricVersion) -> agreement.Audit | None:
    """Its agreement on labels that it was not fitted to, nor any sibling of theirs."""
    (column, seen), fitted = graded(version), set(version.fitted)
    labels = Label.objects.filter(example__metric=version.metric_id)
    held_out = [
        (position, passing)
        for position, task, passing in labels.values_list("example__position", "example__task", "passing")
        if task not in fitted and seen >> position & 1
    ]
    answers = column_of([answer_at(column, position) for position, _ in held_out])
    return agreement.audit([1 - passing for _, passing in held_out], answers)


def standing(found: agreement.Audit | None) -> str:
    if found is None:
        return "It has not been audited. That takes passing and failing labels on tasks that it did not learn from."
    return f"Its balanced agreement is {found} that it was not fitted to."


def summary(version: MetricVersion) -> dict[str, Any]:
    found = audit(version)
    return {
        "metric": version.metric_id,
        "version": version.number,
        "expression": version.text,
        "sentence": version.sentence,
        "audit": found and asdict(found),
        "standing": standing(found),
        "simulated": version.simulated,
    }


def verdict_at(column: Column, position: int) -> str:
    return {"drawback": "fail", "clean": "pass"}.get(answer_at(column, position), "abstain")


def verdict_on(version: MetricVersion, example: Example) -> str | None:
    """None if some op has not been asked about it."""
    column, seen = graded(version)
    return verdict_at(column, example.position) if seen >> example.position & 1 else None


def compare(old: MetricVersion, new: MetricVersion) -> Difference:
    (before, seen_before), (after, seen_after) = graded(old), graded(new)
    metric = new.metric
    unlocked = sum(
        1 << position for position in metric.examples.filter(locked=False).values_list("position", flat=True)
    )
    both = seen_before & seen_after & unlocked
    changed = ((before[0] ^ after[0]) | (before[1] ^ after[1])) & both
    positions = unpack(changed, changed.bit_length()).nonzero()[0][:_CHANGES_LISTED].tolist()
    listed = metric.examples.filter(position__in=positions).select_related("label").order_by("position")
    return Difference(
        [name for name in new.ops if name not in old.ops],
        [name for name in old.ops if name not in new.ops],
        [name for name, op in new.ops.items() if old.ops.get(name, op) != op],
        both.bit_count(),
        changed.bit_count(),
        [(example, verdict_at(before, example.position), verdict_at(after, example.position)) for example in listed],
    )
