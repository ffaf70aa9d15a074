"""Which old traces nothing rests on. Any row that points at a trace keeps it, unless its model is named here."""

from collections.abc import Container
from datetime import datetime

from django.apps import apps
from django.db.models import Exists, Expression, Model, OuterRef, QuerySet

from operations.archives import references, tables
from runtime.models import Job
from traces.models import Rollout, Trace
from workspaces.models import Workspace

ONLY_DESCRIBE = {
    "judging.LiveGrade",
    "metrics.Grade",
    "traces.CallMark",
    "traces.Footprint",
    "traces.LocalTask",
    "traces.ReceivedSpan",
    "traces.Rollout",
    "traces.Sighting",
    "traces.Tag",
}


def unneeded(workspace: Workspace, cutoff: datetime) -> QuerySet[Trace]:
    free = [*free_of(Trace, apart_from=ONLY_DESCRIBE), *free_of(Rollout, through="__trace")]
    return workspace.traces.filter(*free, created_at__lt=cutoff).exclude(pk__in=in_use(workspace, Trace))


def delete(batch: QuerySet[Trace]) -> int:
    """Inside a transaction. They are locked and then looked at again, in case one was blessed or labelled just now."""
    locked = list(batch.select_for_update().order_by("pk").values_list("pk", flat=True))
    return batch.filter(pk__in=locked).only("pk").delete()[1].get(Trace._meta.label, 0)


def free_of(model: type[Model], through: str = "", apart_from: Container[str] = ()) -> list[Expression]:
    """For each foreign key to the model, the condition that no row holds the outer one by it."""
    return [
        ~Exists(holder._base_manager.filter(**{key.name + through: OuterRef("pk")}))
        for holder in tables.models_of(apps)
        for key in tables.fields_of(holder)
        if key.related_model is model and holder._meta.label not in apart_from
    ]


def in_use(workspace: Workspace, model: type[Model]) -> set[int]:
    """The rows that open jobs were given."""
    payloads = workspace.jobs.filter(state__in=Job.OPEN, parent=None).values_list("payload", flat=True)
    return {
        id for payload in payloads for id in references.ids_in(Job._meta.label, "payload", payload, model._meta.label)
    }
