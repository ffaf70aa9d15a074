"""The sandbox that this instance's settings choose."""

from collections.abc import Sequence
from pathlib import Path

from django.conf import settings

from runtime import sandbox


def find_sandbox(readable: Sequence[Path] = ()) -> sandbox.Sandbox:
    """`readable` adds to what the settings let a command read."""
    image = {"image": settings.PAWL_SANDBOX_IMAGE} if settings.PAWL_SANDBOX_IMAGE else {}
    paths = (*settings.PAWL_SANDBOX_READABLE, *readable)
    hidden = (settings.PAWL_HOME, settings.PAWL_SECRETS, Path(settings.MEDIA_ROOT))
    return sandbox.find(sandbox.Options(settings.PAWL_SANDBOX, paths, hidden, **image))
