"""Being a worker, a scheduler, or the process that performs one wrapped job."""

import os
import shlex
import shutil
import signal
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import Error, connection

from pawl import joining, supervising
from pawl.celery import app
from runtime import jobs, providers
from runtime.jobs import dispatch, lifecycle, roster, scheduler, worker, wrapping
from runtime.models import Job, ModelSetting, Provider
from workspaces.errors import Invalid

_CONTROL_SLOTS = 4


def slots_for(queues: Sequence[str], slots: int | None, evolution_slots: int | None) -> dict[str, int]:
    """A worker for rollouts serves evolution too, in slots apart, unless it is given none for that."""
    usual, shares = slots or settings.PAWL_ROLLOUT_SLOTS, {}
    if jobs.CONTROL in queues:
        shares[jobs.CONTROL] = slots if slots and len(queues) == 1 else _CONTROL_SLOTS
    if jobs.ROLLOUTS in queues:
        shares[jobs.ROLLOUTS] = usual
    if {jobs.ROLLOUTS, jobs.EVOLUTION} & set(queues) and evolution_slots != 0:
        shares[jobs.EVOLUTION] = evolution_slots or usual
    if not shares:
        raise Invalid("A worker for evolution alone needs at least one slot for it.")
    return shares


def work(slots: Mapping[str, int], *, schedules: bool = True, supervised: bool = False) -> None:
    """Work until stopped. Celery hears that there are jobs, and a crew for each queue picks and runs them."""
    has_git, runs_agents = jobs.CONTROL in slots, bool(slots.keys() - {jobs.CONTROL})
    wrapper = _wrapper() if runs_agents else []
    if connection.vendor == "sqlite" and not has_git:  # What a power cut takes from these jobs is only done again.
        options = connection.settings_dict["OPTIONS"]
        options["init_command"] = options["init_command"].replace("FULL", "NORMAL")
    if supervised:
        signals.worker_ready.connect(supervising.report_ready)
        threading.Thread(target=supervising.stop_with_supervisor, daemon=True).start()
    else:
        joining.join(needs_git=has_git)

    wrapped = partial(worker.perform, handler=partial(wrapping.delegate, wrapper)) if wrapper else worker.perform
    crews = [dispatch.Crew(name, n, worker.perform if name == jobs.CONTROL else wrapped) for name, n in slots.items()]

    @app.task(name=lifecycle.TASK)
    def wake(*_: Any) -> None:
        for crew in crews:
            crew.wake()

    def hand_back_jobs() -> None:
        for crew in crews:
            crew.stop()
        worker.stop()

    # On a thread, since this comes from a signal handler, which may have interrupted `wake` with a lock held.
    signals.worker_shutting_down.connect(lambda **_: threading.Thread(target=hand_back_jobs).start(), weak=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Until Celery has put in its own.
    _keep_leases()
    if has_git and schedules:
        _repeat(_sweep, every=settings.PAWL_LEASE_SECONDS / 4)
    if runs_agents and not wrapper:  # Not sooner, or the imports would keep a starting site waiting.
        signals.worker_ready.connect(_preload_providers)
    with _on_the_roster(crews):
        for crew in crews:
            crew.start()
        try:
            _listen(list(slots))
        finally:
            hand_back_jobs()
            for crew in crews:
                crew.join()


def schedule() -> None:
    """Recover lost work and start what is due, until stopped."""
    joining.join(needs_git=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _repeat(_sweep, every=settings.PAWL_LEASE_SECONDS / 4)
    with _on_the_roster([]):
        threading.Event().wait()


def perform(job_id: int, lease: uuid.UUID) -> None:
    joining.join(needs_git=False)
    signal.signal(signal.SIGTERM, lambda *_: worker.stop())
    job = wrapping.adopt(job_id, lease)
    _keep_leases()
    worker.perform(job)


def _wrapper() -> list[str]:
    try:
        words = shlex.split(settings.PAWL_WRAPPER)
    except ValueError as error:
        raise Invalid(f"PAWL_WRAPPER is not a command line: {error}.") from None
    if words and not shutil.which(words[0]):
        raise Invalid(f"PAWL_WRAPPER names {words[0]}, which is not on this worker's PATH.")
    return words


def _listen(queues: list[str]) -> None:
    signals.setup_logging.connect(_keep_djangos_logging)
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    # Celery's objection to root is about pickled messages. Ours are empty.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    app.Worker(
        hostname=f"{'+'.join(queues)}-{os.getpid()}@%h",
        queues=queues,
        pool_cls="solo",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _keep_djangos_logging(**_: Any) -> None:
    """Celery sets up no logging of its own once this signal has a receiver."""


@contextmanager
def _on_the_roster(crews: Sequence[dispatch.Crew]) -> Iterator[None]:
    """Report this process as alive until the block ends or is interrupted."""

    def report() -> None:
        roster.report({crew.queue: crew.slots for crew in crews}, {crew.queue: len(crew.busy) for crew in crews})
        if settings.PAWL_PULSE_FILE:
            Path(settings.PAWL_PULSE_FILE).touch()

    report()
    _repeat(report, every=min(5.0, settings.PAWL_LEASE_SECONDS / 4))
    with suppress(KeyboardInterrupt):
        yield
    with suppress(Error):
        roster.leave()


def _preload_providers(**_: Any) -> None:
    """An SDK takes seconds to import, which the first verdict should not wait for."""
    in_use = {*ModelSetting.objects.values_list("provider", flat=True), settings.PAWL_MODEL.split(":")[0]}
    for provider in in_use & set(providers.PROVIDERS) or {Provider.OPENAI}:
        threading.Thread(target=providers.preload, args=[provider], daemon=True).start()


def _keep_leases() -> None:
    _repeat(worker.heartbeat, every=min(1.0, settings.PAWL_LEASE_SECONDS / 5))


def _sweep() -> None:
    scheduler.sweep()
    scheduler.swept.send_robust(Job)


def _repeat(chore: Callable[[], None], every: float) -> None:
    def loop() -> None:
        while True:
            time.sleep(every)
            try:
                chore()
            except Exception as error:
                dispatch.report(chore.__name__, error)

    threading.Thread(target=loop, name=chore.__name__, daemon=True).start()
