from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class RuntimeConfig(AppConfig):
    name = "runtime"

    def ready(self) -> None:
        # The web process, too, must know every kind of job, to send it to the right queue.
        autodiscover_modules("tasks")
