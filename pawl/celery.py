"""The Celery app. Its one task, in pawl.workers, wakes a worker to look for jobs."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pawl.settings")

app = Celery("pawl")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()  # The current app is per thread; requests and jobs run on threads of their own.
