"""Django's settings, from the PAWL_* variables that docs/configuration.md lists."""

import os

from pawl.settings.backends import *  # noqa: F403
from pawl.settings.core import *  # noqa: F403
from pawl.settings.logs import *  # noqa: F403
from pawl.settings.mail import *  # noqa: F403
from pawl.settings.web import *  # noqa: F403

# Pawl's matrices are small, and NumPy's idle threads would spin on every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
