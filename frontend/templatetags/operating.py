from django import template

from runtime import jobs, staffing
from runtime.models import Job, Worker

register = template.Library()


@register.filter
def can_retry(job: Job) -> bool:
    return jobs.can_retry(job)


@register.simple_tag
def worker_warning() -> list[str]:
    """Words and commands, in turn."""
    warning = staffing.warning(staffing.unstaffed())
    return warning.split("`") if warning else []


@register.filter
def load_of(worker: Worker) -> str:
    load = (f"{queue}: {worker.busy.get(queue, 0)} of {slots}" for queue, slots in worker.slots.items())
    return ", ".join(load) or "scheduler"
