"""Giving labels, and choosing which to ask for."""

from dataclasses import replace

import numpy as np
from django.db import transaction

from metrics import asking, examples, output_files, runs, splits, surveys, versions
from metrics.columns import Column, pack, unpack
from metrics.models import Example, Label, Metric, TraceLabel
from metrics.output_files import LONGEST_REASON, Entry, Opinion
from metrics.pool import Tier
from metrics.selection import Table
from traces import privacy
from traces.models import Trace
from workspaces.access import Access, Permission
from workspaces.errors import Invalid


@transaction.atomic
def give(access: Access, example: Example, opinion: Opinion | None) -> None:
    """None takes a label back."""
    access.require(Permission.REVIEW)
    if opinion is None:
        Label.objects.filter(example=example).delete()
        return
    fields = {**vars(_kept(access, opinion)), "user": access.actor.user, "source": Label.Source.PERSON}
    Label.objects.update_or_create(example=example, defaults=fields)
    newest = example.metric.versions.last()
    if newest and not versions.verdict_on(newest, example):
        surveys.start(access, example.metric)  # A judge has not been asked about it, and the audit needs its answer.


@transaction.atomic
def take_file(access: Access, metric: Metric, data: bytes) -> int:
    """Store all of a file's labels, or none. Returns how many there were."""
    access.require(Permission.REVIEW)
    held = {example.key: example.output for example in metric.examples.all()}
    entries: dict[str, Entry] = {}
    for place, key, opinion in output_files.read_labels(data):
        if key not in held:
            raise Invalid(
                f"{place.capitalize()} labels {key!r}, but the metric has no output with that id. "
                "Correct the id, or remove the row."
            )
        if entries.setdefault(key, Entry(held[key], opinion)).opinion != opinion:
            raise Invalid(f"{place.capitalize()} gives {key!r} a second, different label. Keep one.")
    if not entries:
        raise Invalid("The file holds no labels. Fill in its label column.")
    examples.label_all(access, metric, list(entries.values()))
    surveys.start(access, metric)
    return len(entries)


@transaction.atomic
def rule_on(access: Access, trace: Trace, opinion: Opinion | None) -> None:
    """A reviewer's word on one trace or replay. None takes it back."""
    access.require(Permission.REVIEW)
    if opinion is None:
        TraceLabel.objects.filter(trace=trace).delete()
    else:
        fields = {**vars(_kept(access, opinion)), "user": access.actor.user}
        TraceLabel.objects.update_or_create(trace=trace, defaults=fields)
    for metric in access.workspace.metrics.filter(examples__trace=trace).order_by("pk"):
        examples.take_opinions(metric)
    access.audit("trace.label", f"{trace} is {'unlabelled' if opinion is None else trace.label}")


def queue(metric: Metric, count: int, *, auditing: bool = False) -> list[Example]:
    """The outputs to label next. An audit draws from the locked ones by lot, so that it flatters nothing."""
    rows = metric.examples.filter(locked=auditing).order_by("position")
    found = list(rows.values_list("position", "key", "label__passing"))
    if auditing:
        unlabelled = sorted((splits.lot_of(key), position) for position, key, passing in found if passing is None)
        chosen = [position for _, position in unlabelled[:count]]
    elif found:
        positions = [position for position, _, _ in found]
        labels = np.array([np.nan if passing is None else 1 - passing for _, _, passing in found])
        wanted = {"fail": 1.0, "pass": 0.0}.get(runs.class_wanted(metric))
        telling = (positions[index] for index in asking.most_telling(_table(metric, positions, labels), wanted))
        urgent = rows.filter(urgent=True, label=None).values_list("position", flat=True)
        chosen = list(dict.fromkeys([*urgent, *telling]))[:count]
    else:
        chosen = []
    return sorted(rows.filter(position__in=chosen), key=lambda example: chosen.index(example.position))


def _table(metric: Metric, positions: list[int], labels: np.ndarray) -> Table:
    def narrowed(column: Column) -> Column:
        fired, clean = (pack(unpack(bits, max(bits.bit_length(), positions[-1] + 1))[positions]) for bits in column)
        return fired, clean

    root, *ops = metric.ops.exclude(tier=Tier.RETIRED).prefetch_related("versions").order_by("pk")
    columns = {op.name: narrowed(op.version.column) for op in ops}
    specs, blind = {op.name: op.version.spec for op in ops}, {op.name for op in ops if op.blind}
    return Table(specs, columns, narrowed(root.version.column), labels, blind)


def _kept(access: Access, opinion: Opinion) -> Opinion:
    return replace(opinion, reason=privacy.masker_of(access.workspace).text(opinion.reason.strip()[:LONGEST_REASON]))
