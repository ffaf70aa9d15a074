"""Assembly: settings, URLs, ASGI, the Celery app, the command line and the demo."""
