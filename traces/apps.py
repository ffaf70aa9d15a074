from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class TracesConfig(AppConfig):
    name = "traces"

    def ready(self) -> None:
        post_migrate.connect(_prepare_search, sender=self)


def _prepare_search(using: str, **_: Any) -> None:
    from traces import search

    search.prepare(using)
