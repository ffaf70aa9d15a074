import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from workspaces import limits

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "pawl.settings")
_django = get_asgi_application()

from frontend import refreshes  # noqa: E402 - Models cannot be imported until Django is set up.
from frontend.sockets import routes  # noqa: E402
from traces.capture.proxy import Proxy  # noqa: E402
from workspaces.rest import error_body  # noqa: E402

_TOO_LARGE = error_body("too_large", f"An upload may hold {limits.size(limits.UPLOAD_BYTES)}. Send it in parts.")


async def _limited(scope: Any, receive: Callable[[], Awaitable[Any]], send: Callable[[Any], Awaitable[None]]) -> None:
    """Refuse an oversized request here, because Django spools all of one to disk before any view sees it."""
    received = 0

    async def refuse() -> None:
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps(_TOO_LARGE).encode()})

    async def counting() -> Any:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received <= limits.UPLOAD_BYTES:
            return message
        await refuse()
        return {"type": "http.disconnect"}

    if int(dict(scope["headers"]).get(b"content-length", 0)) > limits.UPLOAD_BYTES:
        await refuse()
    else:
        await _django(scope, counting, send)


# A client's address is the last in X-Forwarded-For that is no trusted proxy's, so a client cannot choose its own.
application: Any = ProxyHeadersMiddleware(
    ProtocolTypeRouter({"http": Proxy(refreshes.queued(_limited)), "websocket": URLRouter(routes)}),
    settings.PAWL_TRUSTED_PROXIES,
)
