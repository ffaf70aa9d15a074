"""The jobs that people see: those that were started, and not the children that these spawn."""

from django.db.models import QuerySet

from runtime.models import Job
from workspaces.access import Actor
from workspaces.errors import Forbidden

STATES = [state for state in Job.State.values if state != Job.State.WAITING]


def everyones(actor: Actor) -> QuerySet[Job]:
    if not actor.is_instance_admin:
        raise Forbidden("Only an instance admin can see the jobs of every workspace. Name one of yours.")
    return Job.objects.all()


def started(among: QuerySet[Job], state: str = "") -> QuerySet[Job]:
    """One that waits for its children counts as running."""
    found = among.filter(parent=None).select_related("workspace", "user")
    if state == Job.State.RUNNING:
        return found.filter(state__in=[Job.State.RUNNING, Job.State.WAITING])
    return found.filter(state=state) if state in STATES else found
