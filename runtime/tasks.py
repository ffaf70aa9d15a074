"""The one Celery task, the threads that a worker keeps beside it, and this app's own jobs."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from celery import shared_task, signals
from django.conf import settings
from django.db import connection

from runtime import jobs, llm, providers
from runtime.chat import ChatRequest, Message
from runtime.jobs import lifecycle, scheduler, worker
from runtime.models import Job, ModelSetting, Provider

logger = logging.getLogger(__name__)


@shared_task(name=lifecycle.TASK)
def run_job(job_id: int) -> None:
    worker.run(job_id)


@jobs.kind("test_model", queue=jobs.ROLLOUTS, seconds=60)
def test_model(context: jobs.Context) -> dict[str, Any]:
    request = ChatRequest((Message("user", "Reply with the word OK."),), max_tokens=256)
    started = time.monotonic()
    reply = llm.Model(context, context.job.payload["role"]).call(request, attempts=1)
    return {
        "answer": reply.message.text[:200],
        "seconds": round(time.monotonic() - started, 2),
        "simulated": reply.simulated,
    }


@signals.worker_ready.connect
def _start_threads(sender: Any, **_: Any) -> None:
    queues = set(sender.app.amqp.queues.consume_from)
    # These come first: Celery swallows an error here, and would leave the worker running without them.
    _repeat(worker.heartbeat, every=min(1.0, settings.PAWL_LEASE_SECONDS / 5))
    if jobs.CONTROL in queues:
        _repeat(_sweep, every=settings.PAWL_LEASE_SECONDS / 4)
    scheduler.sweep(starting=True)
    if jobs.ROLLOUTS in queues:
        # An SDK takes seconds to import, which the first verdict should not wait for.
        in_use = {*ModelSetting.objects.values_list("provider", flat=True), settings.PAWL_MODEL.split(":")[0]}
        for provider in in_use & set(providers.PROVIDERS) or {Provider.OPENAI}:
            threading.Thread(target=providers.preload, args=[provider], daemon=True).start()


@signals.worker_shutting_down.connect
def _hand_back_jobs(**_: Any) -> None:
    worker.stop()


def _sweep() -> None:
    scheduler.sweep()
    scheduler.swept.send_robust(Job)


def _repeat(chore: Callable[[], None], every: float) -> None:
    def loop() -> None:
        while True:
            time.sleep(every)
            try:
                chore()
            except Exception:
                logger.exception("%s failed, and will be tried again", chore.__name__)
                connection.close()

    threading.Thread(target=loop, name=chore.__name__, daemon=True).start()
