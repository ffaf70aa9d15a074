"""A pinned metric as a criterion of the gate."""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from judging import level0
from judging.evidence import Outcome
from judging.models import MetricUse
from metrics import grading, trace_outputs
from metrics.models import MetricVersion
from metrics.ops import Answer
from runtime import jobs, prepared
from runtime.chat import Message
from skills.contents import Contents
from traces.models import GoldenVersion
from workspaces.access import Access, Permission
from workspaces.errors import NotFound
from workspaces.models import Workspace
from workspaces.text import one_line


def use_of(workspace: Workspace) -> MetricUse:
    return next(iter(_uses(workspace.pk)), None) or MetricUse(workspace=workspace)


@prepared.select
def _uses(workspace_id: int) -> QuerySet[MetricUse]:
    return MetricUse.objects.filter(workspace=workspace_id)


@transaction.atomic
def pin(access: Access, use: str, version: MetricVersion | None) -> None:
    """It stays at that version however the metric evolves."""
    access.require(Permission.ADMINISTER)
    if use not in ("gate", "live"):
        raise NotFound(f"A metric is used for gate or for live, not for {use!r}.")
    MetricUse.objects.update_or_create(workspace=access.workspace, defaults={use: version, "looked_at": None})
    access.audit("metric.pin", f"{use}: {version or 'none'}")


def applied(
    context: jobs.Context,
    golden: GoldenVersion,
    messages: Sequence[Message],
    main: Contents,
    finding: level0.Finding,
    *,
    may_settle: bool,
) -> level0.Finding:
    """Level 0's finding, once the metric has had its say. With `may_settle`, its pass is enough for a new answer."""
    metric = use_of(context.job.workspace).gate
    if metric is None or finding.outcome == Outcome.FAIL:
        return finding
    blessed = trace_outputs.output_of(golden.trace, metric.metric.pack)
    replayed = replace(trace_outputs.output_from("replay", messages, metric.metric.pack), context=blessed.context)
    own, graded = grading.grade(context, metric, grading.apart([blessed, replayed]), main)
    # A person blessed this work. Where the metric fails it, the metric is wrong about the task.
    if golden.exemplary and own.verdict == "fail":
        return finding
    if graded.verdict == "fail":
        cause = f"failed the metric “{metric.metric}”: {one_line(' '.join(graded.reasons), 300).removesuffix('.')}"
        return level0.Finding(Outcome.FAIL, cause.removesuffix(": "), finding.difference, files=finding.files)
    # With an op that broke, or that lacks its siblings or its database, this is not the metric that was audited.
    sound = graded.verdict == "pass" and all(each.answer != Answer.ABSTAIN for each in graded.findings.values())
    in_words = any(criterion.kind == "words" for criterion in golden.criteria)
    if may_settle and sound and finding.for_judges and not (in_words or finding.files):
        return level0.Finding(Outcome.PASS, "", finding.difference)
    return finding
