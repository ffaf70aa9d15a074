"""Making a metric, and giving it outputs to learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from django.db import transaction

from metrics import packs, splits, surveys, trace_outputs
from metrics.models import Example, Label, Metric, Op, OpEvent, OpVersion, TraceLabel
from metrics.ops import Spec
from metrics.output_files import Entry, Opinion
from metrics.outputs import Output
from metrics.pool import Tier, free_name
from traces import privacy, store
from traces.models import GoldenVersion, Trace
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid, TooLarge
from workspaces.models import User, Workspace
from workspaces.text import one_line

MOST_EXAMPLES = 20_000
NEWEST_TRACES = 2_000


@transaction.atomic
def create(access: Access, pack: str, entries: Sequence[Entry] | None, name: str = "") -> Metric:
    """With no `entries` it learns from the workspace's traces."""
    access.require(Permission.REVIEW)
    loaded = packs.load(pack.strip().lower())
    name = one_line(name, 80) or f"{loaded.name} {access.workspace.metrics.filter(pack=loaded.name).count() + 1}"
    metric = access.workspace.metrics.create(name=name, pack=loaded.name, from_traces=entries is None)
    taken: list[str] = []
    for spec in (loaded.root, *loaded.seeds):
        tier = Tier.ACTIVE if taken else Tier.ROOT
        taken.append(free_name(spec, taken))
        op = new_op(metric, taken[-1], spec, tier)
        OpEvent.objects.create(op=op, event="seeded", detail=f"From the {loaded.name} pack.")
    if entries is None:
        take_traces(metric)
    else:
        _store(metric, masked(access.workspace, entries), Label.Source.FILE, access.actor.user)
    if not metric.examples.exists():
        raise Invalid("This workspace has no traces to learn from. Import some, or give a file of outputs.")
    surveys.start(access, metric)
    access.audit("metric.create", f"metric {metric.pk}: {name}")
    return metric


def new_op(metric: Metric, name: str, spec: Spec, tier: Tier, user: User | None = None) -> Op:
    op = metric.ops.create(name=name, tier=tier)
    OpVersion.objects.create(op=op, number=1, definition=spec.model_dump(mode="json"), user=user)
    return op


def add(access: Access, metric: Metric, entries: Sequence[Entry], *, urgent: bool = False) -> int:
    """Returns how many outputs were new. One that is there already only takes the entry's label."""
    access.require(Permission.REVIEW)
    added = _store(metric, masked(access.workspace, entries), Label.Source.FILE, access.actor.user, urgent=urgent)
    surveys.start(access, metric)
    return added


def label_all(access: Access, metric: Metric, entries: Sequence[Entry]) -> None:
    """For outputs that the metric holds, and so are masked already."""
    masker = privacy.masker_of(access.workspace)
    kept = [replace(e, opinion=e.opinion and replace(e.opinion, reason=masker.text(e.opinion.reason))) for e in entries]
    _store(metric, kept, Label.Source.FILE, access.actor.user)


def masked(workspace: Workspace, entries: Sequence[Entry]) -> list[Entry]:
    masker = privacy.masker_of(workspace)
    return [
        Entry(
            replace(entry.output, **masker.value(_content(entry.output))),
            entry.opinion and replace(entry.opinion, reason=masker.text(entry.opinion.reason)),
        )
        for entry in entries
    ]


@transaction.atomic
def take_traces(metric: Metric) -> None:
    """Take in the newest traces, and all that were blessed or ruled on, with those opinions as their labels."""
    workspace = metric.workspace
    opinions = dict(_blessings(workspace)) | dict(_rulings(workspace))
    held = set(metric.examples.values_list("key", flat=True))
    newest = store.find(workspace).order_by("-pk").values_list("pk", flat=True)[:NEWEST_TRACES]
    wanted = [pk for pk in dict.fromkeys([*opinions, *newest]) if str(pk) not in held][: MOST_EXAMPLES - len(held)]
    entries = [
        Entry(trace_outputs.output_of(trace, metric.pack), opinions.get(trace.pk))
        for start in range(0, len(wanted), 500)
        for trace in workspace.traces.filter(pk__in=wanted[start : start + 500]).order_by("pk")
    ]
    _store(metric, entries, Label.Source.BLESSING, None, {entry.output.id: int(entry.output.id) for entry in entries})
    take_opinions(metric)


@transaction.atomic
def take_opinions(metric: Metric) -> None:
    """Label its traces as they are now blessed or ruled on. A label given in its own queue outranks those."""
    metric.lock()
    ruled = dict(_rulings(metric.workspace))
    opinions = dict(_blessings(metric.workspace)) | ruled
    Label.objects.filter(example__metric=metric, source__in=[Label.Source.BLESSING, Label.Source.RULING]).delete()
    Label.objects.bulk_create(
        Label(
            example_id=pk,
            source=Label.Source.RULING if trace in ruled else Label.Source.BLESSING,
            **vars(opinions[trace]),
        )
        for pk, trace in metric.examples.filter(label=None).values_list("pk", "trace")
        if trace in opinions
    )


def _blessings(workspace: Workspace) -> Iterator[tuple[int, Opinion]]:
    versions = GoldenVersion.objects.filter(golden__workspace=workspace, golden__retired=False, is_current=True)
    for trace, exemplary in versions.exclude(trace__source=Trace.Source.WRITTEN).values_list("trace", "exemplary"):
        yield trace, Opinion(float(exemplary))


def _rulings(workspace: Workspace) -> Iterator[tuple[int, Opinion]]:
    for label in TraceLabel.objects.filter(trace__workspace=workspace):
        yield label.trace_id, Opinion(label.passing, label.reason)


def _content(output: Output) -> dict[str, object]:
    return {"input": output.input, "output": output.output, "context": dict(output.context)}


@transaction.atomic
def _store(
    metric: Metric,
    entries: Sequence[Entry],
    source: Label.Source,
    user: User | None,
    traces: Mapping[str, int] = {},
    *,
    urgent: bool = False,
) -> int:
    metric.lock()
    held = {example.key: example for example in metric.examples.all()}
    for entry in entries:
        if (example := held.get(entry.output.id)) and example.output.digest != entry.output.digest:
            raise Conflict(
                f"The metric already has another output with the id {example.key!r}. Give this one a new id."
            )
    new = [entry.output for entry in entries if entry.output.id not in held]
    if len(held) + len(new) > MOST_EXAMPLES:
        raise TooLarge(f"A metric learns from at most {MOST_EXAMPLES:,} outputs. Give it a sample, and grade the rest.")
    labelled = [*metric.examples.exclude(label=None).values_list("task", flat=True)]
    labelled += [entry.output.task_id for entry in entries if entry.opinion]
    frozen = {example.task: example.locked for example in held.values()}
    locking = splits.to_lock({output.task_id for output in new} - set(frozen), labelled)
    rows = [
        Example(
            metric=metric,
            position=position,
            key=output.id,
            task=output.task_id,
            locked=frozen.get(output.task_id, output.task_id in locking and not urgent),
            urgent=urgent,
            trace_id=traces.get(output.id),
            content=_content(output),
        )
        for position, output in enumerate(new, start=len(held))
    ]
    held |= {example.key: example for example in Example.objects.bulk_create(rows, batch_size=500)}
    Label.objects.bulk_create(
        [Label(example=held[e.output.id], source=source, user=user, **vars(e.opinion)) for e in entries if e.opinion],
        batch_size=500,
        update_conflicts=True,
        unique_fields=["example"],
        update_fields=["passing", "reason", "source", "user", "given_at"],
    )
    return len(new)
