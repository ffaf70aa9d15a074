"""Grading outputs with a version of a metric."""

import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Count, QuerySet

from metrics import examples, packs, surveys, trace_outputs, versions
from metrics.columns import column_of, rooted
from metrics.findings import examiner_of
from metrics.models import Grade, MetricVersion
from metrics.ops import Answer, Finding
from metrics.output_files import Entry
from metrics.outputs import Output
from runtime import jobs
from runtime.models import Job
from skills.contents import Contents
from traces.models import Trace
from workspaces.access import Access, Permission
from workspaces.errors import Invalid, TooLarge

KIND = "metric_grading"
MOST_TRACES = 5_000


@dataclass(frozen=True)
class Graded:
    output: Output
    verdict: str
    findings: Mapping[str, Finding]
    """By op, for those that did not find it clean."""

    @property
    def reasons(self) -> list[str]:
        return [finding.reason for finding in self.findings.values() if finding.answer == Answer.DRAWBACK]


def grade(context: jobs.Context, version: MetricVersion, outputs: Sequence[Output], main: Contents) -> Iterator[Graded]:
    """Outputs that share a task are each other's siblings. Raises PawlError for a fault."""
    specs, ids = {name: op.spec for name, op in version.ops.items()}, [output.id for output in outputs]
    with examiner_of(context, packs.load(version.metric.pack), main, outputs, version.guidance) as examiner:
        found = examiner.findings(dict.fromkeys(specs.values(), ids))
    for output in outputs:
        findings = {name: found[spec][output.id].finding for name, spec in specs.items()}
        columns = {name: column_of([finding.answer]) for name, finding in findings.items()}
        verdict = versions.verdict_at(rooted(columns[version.root], version.expression.over(columns)), 0)
        yield Graded(output, verdict, {name: each for name, each in findings.items() if each.answer != Answer.CLEAN})


def apart(outputs: Sequence[Output]) -> list[Output]:
    """The outputs with no siblings."""
    return [replace(output, task_id=output.id) for output in outputs]


def start_file(access: Access, version: MetricVersion, entries: Sequence[Entry]) -> Job:
    access.require(Permission.PROPOSE)
    outputs = [asdict(entry.output) for entry in examples.masked(access.workspace, entries)]
    stored = default_storage.save(f"uploads/{uuid.uuid4().hex}", ContentFile(json.dumps(outputs).encode()))
    return jobs.enqueue(access, KIND, {**surveys.payload_for(version.metric), "version": version.pk, "stored": stored})


def start_traces(access: Access, version: MetricVersion, traces: QuerySet[Trace]) -> Job:
    access.require(Permission.PROPOSE)
    ids = list(traces.order_by("pk").values_list("pk", flat=True)[: MOST_TRACES + 1])
    if not ids:
        raise Invalid("No trace was chosen, or none matches. Choose some, or widen the filter.")
    if len(ids) > MOST_TRACES:
        raise TooLarge(f"At most {MOST_TRACES:,} traces can be graded at once. Narrow the choice.")
    return jobs.enqueue(access, KIND, {**surveys.payload_for(version.metric), "version": version.pk, "traces": ids})


def run(context: jobs.Context) -> dict[str, Any]:
    job, payload = context.job, context.job.payload
    version = versions.of_workspace(job.workspace).get(pk=payload["version"])
    if not job.grades.exists():
        rows = [
            Grade(
                version=version,
                job=job,
                key=graded.output.id,
                trace_id=int(graded.output.id) if "traces" in payload else None,
                verdict=graded.verdict,
                findings={name: asdict(finding) for name, finding in graded.findings.items()},
            )
            for graded in grade(context, version, _outputs(job, version), surveys.main_of(job))
        ]
        with context.transaction():
            Grade.objects.bulk_create(rows, batch_size=500)
    counts = dict.fromkeys(Grade.Verdict.values, 0) | dict(job.grades.values_list("verdict").annotate(Count("pk")))
    simulated = version.simulated or job.model_calls.filter(simulated=True).exists()
    simulated = simulated or job.grades.filter(trace__simulated=True).exists()
    return {"metric": version.metric_id, "version": version.number, "verdicts": counts, "simulated": simulated}


def discard_upload(job: Job) -> None:
    if "stored" in job.payload:
        default_storage.delete(job.payload["stored"])


def _outputs(job: Job, version: MetricVersion) -> list[Output]:
    if "traces" in job.payload:
        traces = job.workspace.traces.filter(pk__in=job.payload["traces"]).order_by("pk")
        return [trace_outputs.output_of(trace, version.metric.pack) for trace in traces.iterator(200)]
    with default_storage.open(job.payload["stored"]) as stream:
        return [Output(**output) for output in json.load(stream)]
