"""Letting only a few open pages refresh their live part at a time.

One event makes every page that watches it ask at once. On a thread each, they would starve the sockets and
every other request. In a queue they only wait, and live.js takes a slow answer as its cue to ask less often.
"""

import asyncio
from contextlib import AsyncExitStack
from typing import Any

from traces.capture.proxy import Application, Receive, Send

AT_ONCE = 2
_BODY = {b"content-length", b"transfer-encoding"}


def queued(application: Application) -> Application:
    turns = asyncio.Semaphore(AT_ONCE)

    async def serve(scope: Any, receive: Receive, send: Send) -> None:
        # A request with a body could keep its turn by sending that slowly.
        if scope["query_string"] == b"live" and _BODY.isdisjoint(name for name, _ in scope["headers"]):
            async with AsyncExitStack() as turn:

                async def sending(message: Any) -> None:
                    await turn.aclose()  # The drawing is done, and a reader that has stalled must not keep its turn.
                    await send(message)

                await turn.enter_async_context(turns)
                await application(scope, receive, sending)
        else:
            await application(scope, receive, send)

    return serve
