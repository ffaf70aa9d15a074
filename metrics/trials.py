"""Trying an op on one pasted output."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from metrics import examples, packs, surveys
from metrics.findings import examiner_of
from metrics.models import Metric
from metrics.output_files import Entry
from metrics.outputs import Output
from runtime import jobs
from runtime.models import Job
from workspaces.access import Access, Permission

KIND = "op_trial"


def start(access: Access, metric: Metric, definition: Mapping[str, Any], output: Output) -> Job:
    """Try a definition, saved or not, on one output. Its siblings are the metric's examples with the same input."""
    access.require(Permission.REVIEW)
    packs.read_spec(packs.load(metric.pack), definition)
    [entry] = examples.masked(access.workspace, [Entry(output)])
    return jobs.enqueue(access, KIND, {**surveys.payload_for(metric), "op": definition, "output": asdict(entry.output)})


def run(context: jobs.Context) -> dict[str, Any]:
    payload = context.job.payload
    metric = context.job.workspace.metrics.get(pk=payload["metric"])
    pack = packs.load(metric.pack)
    spec, output = packs.read_spec(pack, payload["op"]), Output(**payload["output"])
    kin = (example.output for example in metric.examples.filter(locked=False) if spec.reads_siblings)
    siblings = [
        Output(f"sibling {other.id}", output.task_id, other.input, other.output, other.context)
        for other in kin
        if other.input.strip() == output.input.strip() and other.output != output.output
    ]
    main, guidance = surveys.main_of(context.job), surveys.guidance_in_use(metric)
    with examiner_of(context, pack, main, [output, *siblings], guidance) as examiner:
        finding = examiner.findings({spec: [output.id]})[spec][output.id].finding
    return {
        **asdict(finding),
        "output": output.output,
        "simulated": context.job.model_calls.filter(simulated=True).exists(),
    }
