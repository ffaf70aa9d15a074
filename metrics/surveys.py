"""Putting a metric's examples to its ops, and keeping the answers where pages can read them at once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from metrics import packs, splits
from metrics.columns import Column, column_of, pack
from metrics.findings import Examiner, Found, examiner_of
from metrics.models import Example, Label, Metric, MetricVersion, OpVersion
from metrics.ops import Answer, Spec
from metrics.pool import Tier
from runtime import jobs
from runtime.models import Job
from skills import snapshots
from skills.contents import Contents
from skills.repositories import contents_of
from workspaces.access import Access

KIND = "metric_survey"
JUDGED_UNLABELLED = 100
"""A judge costs a model call an output. It is asked about the labelled examples, and this many others."""
_GUIDING_REASONS = 12


class Survey:
    def __init__(self, context: jobs.Context, examples: Sequence[Example], examiner: Examiner) -> None:
        self.examples = examples
        self._context, self._examiner = context, examiner
        unlabelled = [example for example in examples if not hasattr(example, "label") and not example.locked]
        unlabelled.sort(key=lambda example: splits.lot_of(example.task))
        self._for_judges = {example.key for example in examples if hasattr(example, "label")}
        self._for_judges |= {example.key for example in unlabelled[:JUDGED_UNLABELLED]}

    def columns(self, specs: Sequence[Spec], among: Sequence[Example], asked: Iterable[Example]) -> dict[Spec, Column]:
        """Bit N is `among[N]`. Those not `asked` about count as abstentions."""
        return {spec: _column(found, among) for spec, found in self._findings(specs, asked).items()}

    def keep(self, versions: Sequence[OpVersion]) -> None:
        findings = self._findings([version.spec for version in versions], self.examples)
        for version in versions:
            found = findings[version.spec]
            version.fired, version.clean = _column(found, self.examples)
            version.seen = pack([example.key in found for example in self.examples])
            version.flagged = pack([e.key in found and found[e.key].finding.flagged for e in self.examples])
            version.seconds = sum(each.seconds for each in found.values())
        with self._context.transaction():
            OpVersion.objects.bulk_update(versions, ["fired", "clean", "seen", "flagged", "seconds"])

    def _findings(self, specs: Sequence[Spec], asked: Iterable[Example]) -> dict[Spec, dict[str, Found]]:
        keys = [example.key for example in asked]
        judged = [key for key in keys if key in self._for_judges]
        return self._examiner.findings({spec: judged if spec.method == "judge" else keys for spec in specs})


def payload_for(metric: Metric) -> dict[str, Any]:
    """What a job on any host needs. Databases and the manifest come from main, never from an edit."""
    return {"metric": metric.pk, "snapshot": snapshots.store(metric.workspace, contents_of(metric.workspace).files).pk}


def main_of(job: Job) -> Contents:
    """Main, as `payload_for` found it."""
    return snapshots.load(job.workspace.snapshots.get(pk=job.payload["snapshot"]))


def lane_of(metric: Metric) -> str:
    return f"metric-{metric.pk}"


def jobs_of(metric: Metric) -> QuerySet[Job]:
    return metric.workspace.jobs.filter(lane=lane_of(metric))


@transaction.atomic
def start(access: Access, metric: Metric) -> Job:
    """Bring the stored answers up to date, after a new op or new examples."""
    # Held, so that no worker takes it up before the change that it must see is committed.
    waiting = jobs_of(metric).select_for_update().filter(kind=KIND, state=Job.State.QUEUED).first()
    return waiting or jobs.enqueue(access, KIND, payload_for(metric), lane=lane_of(metric))


def run(context: jobs.Context) -> dict[str, Any]:
    metric = context.job.workspace.metrics.get(pk=context.job.payload["metric"])
    with opened(context, metric, guidance_in_use(metric)) as survey:
        survey.keep(in_use(metric, metric.versions.last()))
    return {"metric": metric.pk}


@contextmanager
def opened(context: jobs.Context, metric: Metric, guidance: Sequence[str]) -> Iterator[Survey]:
    examples = list(metric.examples.select_related("label").order_by("position"))
    outputs = [example.output for example in examples]
    with examiner_of(context, packs.load(metric.pack), main_of(context.job), outputs, guidance) as examiner:
        yield Survey(context, examples, examiner)


def guidance_of(metric: Metric) -> list[str]:
    """The first reasons that labellers gave for a failure. The locked ones steer nothing."""
    labels = Label.objects.filter(example__metric=metric, example__locked=False, passing__lt=0.5).exclude(reason="")
    return list(labels.order_by("pk").values_list("reason", flat=True)[:_GUIDING_REASONS])


def guidance_in_use(metric: Metric) -> Sequence[str]:
    """What judges are told until the next run."""
    newest = metric.versions.last()
    return newest.guidance if newest else guidance_of(metric)


def in_use(metric: Metric, newest: MetricVersion | None) -> list[OpVersion]:
    """A retired judge is not worth its calls. Any other op's answers are, for the inspector."""
    ops = metric.ops.prefetch_related("versions")
    current = [op.version for op in ops if op.tier != Tier.RETIRED or op.version.spec.method != "judge"]
    return list({version.pk: version for version in [*current, *(newest.ops.values() if newest else [])]}.values())


def _column(found: dict[str, Found], among: Sequence[Example]) -> Column:
    return column_of([found[e.key].finding.answer if e.key in found else Answer.ABSTAIN for e in among])
