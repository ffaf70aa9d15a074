"""Whether each queue has workers, and how much waits for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Min, Q, QuerySet

from runtime import jobs
from runtime.jobs import roster
from runtime.models import Job, Worker
from workspaces.access import Actor
from workspaces.errors import Forbidden


@dataclass(frozen=True)
class Queue:
    name: str
    workers: int
    slots: int
    queued: int
    running: int
    queued_since: datetime | None
    """Of the job that has waited longest."""


def queues(among: QuerySet[Job]) -> list[Queue]:
    """Workers are shared, so they are all counted. Jobs are counted `among` these, children too."""
    active = among.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING]).values_list("state", "queue")
    tallies = {(state, name): rest for state, name, *rest in active.annotate(Count("pk"), Min("sent_at"))}
    staff = list(roster.alive().values_list("slots", flat=True))

    def queue(name: str) -> Queue:
        slots = [each[name] for each in staff if name in each]
        queued, since = tallies.get((Job.State.QUEUED, name), (0, None))
        running, _ = tallies.get((Job.State.RUNNING, name), (0, None))
        return Queue(name, len(slots), sum(slots), queued, running, since)

    return [queue(name) for name in jobs.QUEUES]


def workers(actor: Actor) -> QuerySet[Worker]:
    if not actor.is_instance_admin:
        raise Forbidden("Only an instance admin can see the workers, since their names are those of hosts.")
    return roster.alive()


def unstaffed() -> list[str]:
    served = {name for slots in roster.alive().values_list("slots", flat=True) for name in slots}
    return [name for name in jobs.QUEUES if name not in served]


def holding_up(job: Job) -> list[str]:
    """The queues with no worker on which a job, or a child of it, is stuck."""
    if not job.is_open or not (idle := unstaffed()):
        return []
    family = Job.objects.filter(Q(pk=job.pk) | Q(parent=job), state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return sorted(set(idle).intersection(family.values_list("queue", flat=True).distinct()))


def warning(names: Sequence[str]) -> str:
    if not names:
        return ""
    if len(names) == len(jobs.QUEUES):
        return "No worker is alive, so jobs will wait. An admin can start one with `pawl worker`."
    command = "pawl worker" + "".join(f" --queue {name}" for name in names)
    which = " or the ".join(names)
    return f"No worker is alive for the {which} queue, so its jobs will wait. An admin can start one with `{command}`."
