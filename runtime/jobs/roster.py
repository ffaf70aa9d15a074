"""Which workers are alive. Each reports itself, and one that stops reporting is given up after a lease."""

import os
import secrets
import socket
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from runtime.models import Worker

# Containers share process ids, and may share a host name.
_NAME = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
_REMEMBERED = timedelta(days=1)


def alive() -> QuerySet[Worker]:
    since = timezone.now() - timedelta(seconds=settings.PAWL_LEASE_SECONDS)
    return Worker.objects.filter(seen_at__gte=since).order_by("name")


def report(slots: Mapping[str, int], busy: Mapping[str, int]) -> None:
    news = {"slots": dict(slots), "busy": dict(busy), "seen_at": timezone.now()}
    if not Worker.objects.filter(name=_NAME).update(**news):
        Worker.objects.create(name=_NAME, **news)


def leave() -> None:
    Worker.objects.filter(name=_NAME).delete()


def forget_the_dead() -> None:
    Worker.objects.filter(seen_at__lt=timezone.now() - _REMEMBERED).delete()
