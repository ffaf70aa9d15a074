import atexit

from django.apps import AppConfig
from django.db import connections


class PawlConfig(AppConfig):
    name = "pawl"

    def ready(self) -> None:
        # Here and not in the package's __init__, so that the command line starts without Celery.
        from pawl import celery  # noqa: F401

        atexit.register(connections.close_all)  # The last to close folds SQLite's log into the database's file.
