"""Pawl's own settings on a scratch home. PAWL_TEST_DATABASE_URL puts the tests on PostgreSQL."""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # With every module loaded, the default spends a tenth of the time collecting.
for name in list(os.environ):
    if name.startswith(("OPENAI_", "ANTHROPIC_", "AWS_", "PAWL_")) and not name.startswith(("PAWL_TEST", "PAWL_DATA")):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["PAWL_HOME"] = tempfile.mkdtemp(prefix="pawl-test-")
os.environ["PAWL_DATABASE_URL"] = os.environ.get("PAWL_TEST_DATABASE_URL", "")
os.environ["PAWL_DEMO"] = "1"
atexit.register(shutil.rmtree, os.environ["PAWL_HOME"], ignore_errors=True)

from pawl.settings import *  # noqa: E402, F403
from pawl.settings import DATABASES, PAWL_HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite"):
    DATABASES["default"]["TEST"] = {"NAME": PAWL_HOME / "test.sqlite3"}  # A file, so that threads share it.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # Only a power cut could tell.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
