"""A person's changes to a metric. One that changes how it grades makes a new version."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from metrics import examples, notation, packs, runs, surveys, versions
from metrics.expression import Expression, ops_of, without
from metrics.expression import Op as Leaf
from metrics.loop import with_pinned
from metrics.models import Label, Metric, MetricVersion, Op, OpVersion
from metrics.pool import Tier, free_name
from runtime import roles
from runtime.models import ModelRole
from workspaces.access import Access, Permission
from workspaces.errors import Conflict, Invalid, TooLarge

MOST_OPS = 500


def add(access: Access, metric: Metric, definition: Mapping[str, Any]) -> Op:
    """The next run may choose it. To use it at once, pin it or write it into the expression."""
    with _changing(access, metric):
        spec = packs.read_spec(packs.load(metric.pack), definition)
        if spec.method == "judge" and not roles.setting_for(metric.workspace, ModelRole.CHECK):
            raise Invalid("A judge op needs a model. Set one for the check role, under Settings or with PAWL_MODEL.")
        names = set(metric.ops.values_list("name", flat=True))
        if len(names) >= MOST_OPS:
            raise TooLarge(f"A metric holds at most {MOST_OPS} ops. Edit one, or start a new metric.")
        op = examples.new_op(metric, free_name(spec, names), spec, Tier.ACTIVE, access.actor.user)
        _note(access, op, "written")
    return op


def edit(access: Access, op: Op, definition: Mapping[str, Any]) -> None:
    with _changing(access, op.metric, op):
        spec = packs.read_spec(packs.load(op.metric.pack), definition)
        if spec == op.version.spec:
            return
        op.version = OpVersion.objects.create(
            op=op, number=op.version.number + 1, definition=spec.model_dump(mode="json"), user=access.actor.user
        )
        note = _note(access, op, "edited")
        if (newest := op.metric.versions.last()) and op.name in newest.ops:
            _publish(op.metric, newest.expression, note)


def pin(access: Access, op: Op, *, pinned: bool = True) -> None:
    """A pinned op is never retired, and every later version fails whatever it fires on."""
    with _changing(access, op.metric, op):
        if pinned == op.pinned:
            return
        op.pinned, op.tier, op.dismissed = pinned, Tier.ACTIVE, False
        note = _note(access, op, "pinned" if pinned else "unpinned")
        if pinned and (newest := op.metric.versions.last()):
            _publish(op.metric, with_pinned(newest.expression, [op.name]), note)


def retire(access: Access, op: Op) -> None:
    with _changing(access, op.metric, op):
        if not op.metric.ops.filter(tier=Tier.ACTIVE).exclude(pk=op.pk).exists():
            raise Conflict(f"{op} is the last active op. Add or revive another first.")
        op.tier, op.pinned, op.dismissed = Tier.RETIRED, False, True
        note = _note(access, op, "retired")
        if (newest := op.metric.versions.last()) and op.name in newest.ops:
            # With nothing else in the expression, the op that came nearest stands in until the next run.
            next_best = op.metric.ops.filter(tier=Tier.ACTIVE).order_by("-worth", "pk")[0]
            _publish(op.metric, without(newest.expression, op.name) or Leaf(next_best.name), note)


def revive(access: Access, op: Op) -> None:
    with _changing(access, op.metric, op):
        if op.tier != Tier.ACTIVE:
            op.tier, op.dismissed, op.idle = Tier.ACTIVE, False, 0
            _note(access, op, "revived")


def rewrite(access: Access, metric: Metric, text: str) -> MetricVersion:
    with _changing(access, metric):
        pinned = list(metric.ops.filter(pinned=True).values_list("name", flat=True))
        version = _publish(metric, with_pinned(notation.parse(text), pinned), f"Written by {access.actor.name}.")
        access.audit("metric.rewrite", f"metric {metric.pk}: {version.text}")
    return version


@contextmanager
def _changing(access: Access, metric: Metric, op: Op | None = None) -> Iterator[None]:
    access.require(Permission.REVIEW)
    if op and op.tier == Tier.ROOT:
        raise Invalid("The root check always applies, and cannot be changed.")
    with transaction.atomic():
        metric.lock()
        runs.require_idle(metric)
        if op:
            op.refresh_from_db()
        yield
        surveys.start(access, metric)


def _note(access: Access, op: Op, event: str) -> str:
    op.save()
    op.events.create(event=event, detail=f"By {access.actor.name}.")
    access.audit(f"op.{event}", f"{op} of metric {op.metric_id}")
    return f"{op} was {event} by {access.actor.name}."


def _publish(metric: Metric, expression: Expression, note: str) -> MetricVersion:
    # A run that was cancelled may have retired an op that the newest version still uses.
    named = metric.ops.filter(name__in=ops_of(expression), dismissed=False)
    named.filter(tier__in=[Tier.SHADOW, Tier.RETIRED]).update(tier=Tier.ACTIVE, idle=0)
    # A person who has seen the unlocked labels has fitted to them as surely as the loop would.
    seen = Label.objects.filter(example__metric=metric, example__locked=False).values_list("example__task", flat=True)
    return versions.publish(metric, expression, note, guidance=surveys.guidance_in_use(metric), fitted=set(seen))
