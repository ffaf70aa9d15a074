"""Metrics for Prometheus. They are read from the database at each scrape, so they cover every process and host."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, F, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from judging.models import Verdict
from runtime import staffing
from runtime.models import Job, ModelCall
from skills.models import Edit
from traces.models import Golden, Trace
from workspaces import tokens
from workspaces.access import Actor

_TOKENS = F("input_tokens") + F("output_tokens") + F("cache_read_tokens") + F("cache_write_tokens")


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    secret = secret.strip() if scheme.lower() == "bearer" else ""
    if not (secret and constant_time_compare(secret, settings.PAWL_METRICS_TOKEN)):
        if (token := tokens.authenticate(secret)) is None:
            return _refusal(401)
        if not Actor(token.user, token).is_instance_admin:
            return _refusal(403)
    return HttpResponse(generate_latest(_Figures()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Figures(Collector):
    def collect(self) -> Iterable[Metric]:
        return [*_work(), *_workspaces(), *_spending()]


def _work() -> Iterator[Metric]:
    now, queues = timezone.now(), staffing.queues(Job.objects.all())
    for name, meaning, values in (
        ("workers", "Workers that are alive.", [queue.workers for queue in queues]),
        ("worker_slots", "Jobs that they can run at once.", [queue.slots for queue in queues]),
        ("jobs_queued", "Jobs that wait for a worker or for their turn.", [queue.queued for queue in queues]),
        ("jobs_running", "Jobs that a worker holds.", [queue.running for queue in queues]),
        (
            "oldest_queued_seconds",
            "How long the oldest queued job has waited.",
            [(now - (queue.queued_since or now)).total_seconds() for queue in queues],
        ),
    ):
        yield _family(name, meaning, ["queue"], zip((queue.name for queue in queues), values, strict=True))
    failed = Job.objects.filter(state=Job.State.FAILED, finished_at__gt=now - timedelta(hours=1))
    yield _family("jobs_failed_last_hour", "Jobs that failed in the last hour.", ["kind"], _counts(failed, "kind"))


def _workspaces() -> Iterator[Metric]:
    own = "workspace__name"
    yield _family("traces", "Stored traces, with replays.", ["workspace"], _counts(Trace.objects, own))
    yield _family("goldens", "Goldens in use.", ["workspace"], _counts(Golden.objects.filter(retired=False), own))
    yield _family("edits", "Edits by their state.", ["workspace", "state"], _counts(Edit.objects, own, "state"))
    decided = _counts(Verdict.objects.exclude(decision=""), f"edit__{own}", "decision", "cause", "simulated")
    yield _family("verdicts_total", "Verdicts.", ["workspace", "decision", "cause", "simulated"], decided)


def _spending() -> Iterator[Metric]:
    labels = ["workspace", "role", "state", "simulated"]
    ended = ModelCall.objects.exclude(state=ModelCall.State.PENDING).values_list("workspace__name", *labels[1:])
    sums = list(ended.annotate(calls=Count("pk"), used=Sum(_TOKENS), dollars=Sum("cost"), time=Sum("seconds")))
    for place, (name, meaning) in enumerate(
        [
            ("calls", "Model calls."),
            ("tokens", "Their tokens."),
            ("dollars", "Their cost."),
            ("seconds", "Their time."),
        ],
        start=len(labels),
    ):
        yield _family(f"model_{name}_total", meaning, labels, ((*row[: len(labels)], row[place]) for row in sums))


def _counts(rows: Any, *columns: str) -> Iterable[Sequence[Any]]:
    return list(rows.values_list(*columns).annotate(Count("pk")).order_by())


def _family(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row is its labels' values, and then its own."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"pawl_{name}", meaning, labels=labels)
    for *values, number in rows:
        family.add_metric([str(it).lower() if isinstance(it, bool) else it for it in values], float(number))
    return family


def _refusal(status: int) -> HttpResponse:
    text = "Send PAWL_METRICS_TOKEN, or an instance admin's token, as a bearer token.\n"
    return HttpResponse(text, content_type="text/plain", status=status, headers={"WWW-Authenticate": "Bearer"})
