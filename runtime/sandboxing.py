"""The sandbox that this instance's settings choose."""

from django.conf import settings

from runtime import sandbox


def find_sandbox() -> sandbox.Sandbox:
    image = {"image": settings.PAWL_SANDBOX_IMAGE} if settings.PAWL_SANDBOX_IMAGE else {}
    return sandbox.find(
        sandbox.Options(
            kind=settings.PAWL_SANDBOX, readable=settings.PAWL_SANDBOX_READABLE, hidden=(settings.PAWL_HOME,), **image
        )
    )
