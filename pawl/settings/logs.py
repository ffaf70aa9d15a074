from pawl.settings.environment import variable

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": variable("LOG_LEVEL", "WARNING").upper()},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
