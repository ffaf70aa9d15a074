from django.apps import AppConfig


class PawlConfig(AppConfig):
    name = "pawl"

    def ready(self) -> None:
        # Here and not in the package's __init__, so that the command line starts without Celery.
        from pawl import celery  # noqa: F401
