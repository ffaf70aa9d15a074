"""The database, the storage, the broker and the channel layer, at either size."""

from typing import Any

import dj_database_url

from pawl import home
from pawl.settings import storage
from pawl.settings.core import PAWL_HOME
from pawl.settings.environment import variable

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, Any]
if _database := home.with_password(variable("DATABASE_URL"), "database_password"):
    DATABASES = {"default": dj_database_url.parse(_database)}
    if DATABASES["default"]["ENGINE"].endswith("postgresql"):
        DATABASES["default"]["ENGINE"] = "runtime.postgresql"
        # A server that vanishes without a word would otherwise hold its callers for a quarter of an hour.
        _patience = {"connect_timeout": 5, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
        DATABASES["default"]["OPTIONS"] = _patience | DATABASES["default"].get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "runtime.sqlite",
            "NAME": PAWL_HOME / "pawl.sqlite3",
            "OPTIONS": {
                # A deferred transaction that later writes fails at once when another writer got in first.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                # Git waits for the disk, and after a power cut the database must not be behind it.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }

MEDIA_ROOT, STORAGES = storage.read(variable("STORAGE_URL"), PAWL_HOME / "storage")
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY = False  # Workers look for jobs by themselves too.
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
CHANNEL_LAYERS: dict[str, Any]
if _redis := home.with_password(variable("REDIS_URL"), "redis_password"):
    CELERY_BROKER_URL = _redis
    CELERY_TASK_CREATE_MISSING_QUEUE_EXCHANGE_TYPE = "fanout"  # To every worker, as only some have a free slot.
    # With retries, each request that queues a job would hang for seconds while Redis is away.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "max_retries": 0}
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.core.RedisChannelLayer",
            # redis-py's default time-out is no longer than the layer's blocking read, and ends idle sockets.
            "CONFIG": {"hosts": [{"address": _redis, "socket_timeout": 30, "socket_connect_timeout": 2}]},
        }
    }
    PAWL_EVENT_POLL_SECONDS = 3.0
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "runtime.jobs.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": str(PAWL_HOME / "broker"), "polling_interval": 0.05}
    # With a prefetch limit, Celery's blocking loop idles up to two seconds before it acknowledges.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    PAWL_EVENT_POLL_SECONDS = 0.2  # That layer does not cross processes, so sockets look for themselves.
