"""Public data sets and optional programs: a test skips without them, except in CI, where it fails."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def unavailable(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared_data(name):
    path = Path(os.environ.get("PAWL_DATA") or ROOT.parent / "shared" / "data") / name
    if not path.exists():
        unavailable(f"{path} is missing; set PAWL_DATA to the folder of public data sets")
    return path
