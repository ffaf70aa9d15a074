"""The capture proxy: a plain ASGI application ahead of Django, which an agent's every model call goes through."""

import asyncio
import json
import logging
import re
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from runtime import forwarding
from runtime.dialects import routes
from runtime.dialects.calls import JSON
from runtime.dialects.routes import Route
from runtime.forwarding import Upstream
from runtime.providers import ProviderError
from traces.capture import translating
from traces.capture.admission import Admission
from traces.capture.recorder import Recorder
from traces.capture.witnessing import Witnessed
from workspaces import limits, outages
from workspaces.errors import PawlError, TooLarge
from workspaces.text import one_line

if TYPE_CHECKING:
    import aiohttp

logger = logging.getLogger(__name__)

Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]
Application = Callable[[Any, Receive, Send], Awaitable[None]]

REQUEST_BYTES = 64 * limits.MIB
TRANSLATIONS = 256
"""At once. Each takes a thread."""
_HOPS = 3
# A second /v1 is forgiven, because one SDK adds it to the base URL and another does not.
_ADDRESS = re.compile(r"/capture/(?P<name>[^/]+)(?:/task/(?P<task>[^/]+))?(?:/v1(?=/v1))?(?P<path>/.+?)/?")
_READS_TRACES = re.compile(r"/api/v1/workspaces/[^/]+/(traces|goldens)/.*")
_CATCH_UP_SECONDS = 3
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_STATUSES = {"rejected": 400, "throttle": 429}


class Looping(PawlError):
    status = 508


class _Client:
    def __init__(self, scope: Any, receive: Receive, send: Send) -> None:
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        self.query = scope["query_string"].decode("latin-1")
        self.receive, self._send = receive, send
        self.has_head = False

    @property
    def secret(self) -> str:
        given = [self.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS]
        return next((key for key in given if key.startswith("pawl_")), "") or parse_qs(self.query).get("key", [""])[0]

    async def body(self) -> bytes | None:
        """None if the client left first."""
        content = bytearray()
        while (message := await self.receive())["type"] == "http.request":
            content += message.get("body", b"")
            if len(content) > REQUEST_BYTES:
                raise TooLarge(f"A request may hold {limits.size(REQUEST_BYTES)}.")
            if not message.get("more_body"):
                return bytes(content)
        return None

    async def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.has_head = True
        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": raw})

    async def write(self, chunk: bytes, *, is_last: bool = False) -> None:
        await self._send({"type": "http.response.body", "body": chunk, "more_body": not is_last})

    async def answer(self, status: int, content: bytes, headers: Mapping[str, str]) -> None:
        await self.begin(status, {**headers, "content-length": str(len(content))})
        await self.write(content, is_last=True)

    async def refuse(self, route: Route, status: int, message: str) -> None:
        """Once an answer has begun, leaving it unfinished is how the client learns of the failure."""
        if not self.has_head:
            content = json.dumps(route.dialect.write_error(status, message)).encode()
            await self.answer(status, content, {"content-type": JSON})


class Proxy:
    def __init__(self, others: Application) -> None:
        """`others` serves whatever is not a model's endpoint."""
        self.recorder = Recorder()
        self._others = others
        self._admission = Admission()
        self._threads = ThreadPoolExecutor(TRANSLATIONS, "capture-translation")
        self._session: aiohttp.ClientSession | None = None

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        self.recorder.resume()
        if address := _ADDRESS.fullmatch(scope["path"]):
            client = _Client(scope, receive, send)
            if route := routes.find(scope["method"], address["path"], client.query, client.headers):
                task = address["task"] or client.headers.get("x-pawl-task", "")
                await self._serve(client, route, address["name"], one_line(task, 200))
                return
        if _READS_TRACES.fullmatch(scope["path"]):
            await self._catch_up()

        async def doubting(message: Any) -> None:
            self._admission.doubt()  # So that a token revoked through this process is refused at once.
            await send(message)

        await self._others(scope, receive, send if address or scope["method"] == "GET" else doubting)

    async def _catch_up(self) -> None:
        """A script that lists or blesses traces right after its agent's last call must find that call."""
        asked = time.monotonic()
        while self.recorder.is_behind(asked) and time.monotonic() < asked + _CATCH_UP_SECONDS:
            await asyncio.sleep(0.01)

    async def _serve(self, client: _Client, route: Route, name: str, task: str) -> None:
        try:
            if client.headers.get("via", "").count("pawl") >= _HOPS:
                raise Looping("The model's base URL leads back to Pawl. Give the server the provider's own address.")
            by = await self._admission.admit(client.secret, name)
            if (body := await client.body()) is not None:
                await _unless_gone(self._answer(client, Witnessed(by, route, task, body)), client.receive)
        except PawlError as error:
            await client.refuse(route, error.status, str(error))
        except ProviderError as error:
            await client.refuse(route, _STATUSES.get(error.kind, 502), str(error))
        except Exception as error:
            logger.exception("The capture proxy failed")
            cause = outages.cause_of(error)
            await client.refuse(
                route, 503 if cause else 500, cause or "Pawl could not pass the call on. Its log says why."
            )

    async def _answer(self, client: _Client, seen: Witnessed) -> None:
        try:
            if native := seen.by.native.get(seen.route.provider):
                seen.setting, upstream = native
                if await self._forward(client, seen, upstream):
                    return
            await self._translate(client, seen)
        except (PawlError, ProviderError):
            # Only the client is told why: a provider may quote the prompt, which nothing has masked.
            seen.refusal = "" if client.has_head else "The provider gave no answer."
            raise
        finally:
            self._record(seen)

    def _record(self, seen: Witnessed) -> None:
        """Before the end of a whole answer goes out, so that an agent which has its answer has its trace."""
        if seen.route.kind == "reply" and seen.setting and not seen.ended:
            self.recorder.add(seen)

    async def _forward(self, client: _Client, seen: Witnessed, upstream: Upstream) -> bool:
        """False if the provider lacks the endpoint."""
        secret = client.secret
        headers = {name: value for name, value in client.headers.items() if secret not in value}
        headers["via"] = ", ".join(filter(None, [headers.get("via"), "1.1 pawl"]))
        passage = await upstream.send(await self._connections(), seen.route, headers, seen.request)
        try:
            if passage.status >= 300:
                refusal = await passage.refusal()
                if passage.lacks_endpoint(refusal):
                    return False
                seen.refusal = f"The provider answered {passage.status}."
                await client.answer(passage.status, refusal, passage.headers)
                return True
            await client.begin(passage.status, {"x-accel-buffering": "no", **passage.headers})
            while chunk := await passage.read():
                if len(seen.answer) < forwarding.REPLY_BYTES:
                    seen.answer += chunk
                await client.write(chunk)
            self._record(seen)
            await client.write(b"", is_last=True)
            return True
        finally:
            passage.close()

    async def _translate(self, client: _Client, seen: Witnessed) -> None:
        is_gone = threading.Event()
        try:
            work = self._threads.submit(translating.answer, seen, self.recorder, is_gone)
            content, content_type = await asyncio.wrap_future(work)
        finally:
            is_gone.set()
        seen.answer += content
        self._record(seen)
        await client.answer(200, content, {"content-type": content_type})

    async def _connections(self) -> "aiohttp.ClientSession":
        if self._session is None or self._session.closed:
            self._session = await forwarding.new_session()
            self._keeper = asyncio.create_task(_keep(self._session))
        return self._session


async def _keep(session: "aiohttp.ClientSession") -> None:
    """Until the loop ends, which cancels every task."""
    async with session:
        await asyncio.Future()


async def _unless_gone(work: Awaitable[None], receive: Receive) -> None:
    """Do the work, or cancel it as soon as the client hangs up."""
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
    finally:
        gone.cancel()
        working.cancel()
    if working.done():
        working.result()
