"""Leased, resumable background work.

A job is a row. A worker claims it with a conditional update, and holds it under a lease that a
heartbeat renews. Every write checks the lease, so a worker that was cancelled, or given up for dead,
changes nothing. No job waits for another: a parent returns WAIT and its last child queues it again.
"""

from runtime.jobs.context import Context, Interrupted, TimeIsUp
from runtime.jobs.kinds import CONTROL, EVOLUTION, QUEUES, ROLLOUTS, WAIT, Wait, kind
from runtime.jobs.lifecycle import cancel, cancel_siblings, enqueue, finish, job_ended, spawn
from runtime.jobs.retrying import can_retry, retries, retry

__all__ = [
    "CONTROL",
    "EVOLUTION",
    "QUEUES",
    "ROLLOUTS",
    "WAIT",
    "Context",
    "Interrupted",
    "TimeIsUp",
    "Wait",
    "can_retry",
    "cancel",
    "cancel_siblings",
    "enqueue",
    "finish",
    "job_ended",
    "kind",
    "retries",
    "retry",
    "spawn",
]
