"""All that a sandboxed agent can reach: a model proxy and a tool server, for the life of one rollout."""

import json
import logging
import secrets
import socketserver
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from django.db import connection

from runtime import jobs, llm, openai_form, sandbox
from runtime.chat import ChatRequest, Reply, ToolSpec
from runtime.dialects import DIALECTS, Dialect
from traces.cassette import Player
from traces.conversation import parse_arguments
from workspaces import limits
from workspaces.errors import Invalid, PawlError
from workspaces.text import encodable, parse_json

logger = logging.getLogger(__name__)

_CONNECTIONS = 64
_CALLS = 5_000
_MODEL_PATHS = {"/v1/chat/completions": DIALECTS["openai"], "/v1/messages": DIALECTS["anthropic"]}
_STATUSES = {None: 200, "missed": 404, "refused": 409}

Complete = Callable[[ChatRequest, Callable[[], None]], Reply]


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    content_type: str = "application/json"

    @classmethod
    def of(cls, status: int, value: Any) -> "Answer":
        return cls(status, json.dumps(value).encode())

    @classmethod
    def error(cls, status: int, message: str) -> "Answer":
        return cls.of(status, {"error": {"message": message}})


class Services:
    """Answers the agent's requests, and remembers any fault that was not the agent's doing."""

    def __init__(self, complete: Complete, player: Player, tools: Sequence[ToolSpec]) -> None:
        self.token = secrets.token_hex(16)
        self.fault = ""
        self.rejection = ""
        """Why the provider refused the agent's last model call. The agent may yet recover from that."""
        self._complete, self._player, self._tools = complete, player, tools
        self._waits: list[list[float]] = []
        self._ended = threading.Event()

    @property
    def seconds_waiting(self) -> float:
        return sum((wait[1:] or [time.monotonic()])[0] - wait[0] for wait in self._waits)

    def end(self) -> None:
        self._ended.set()

    def answer(self, method: str, target: str, body: bytes) -> Answer:
        # The token is in the path, so that any client works with nothing but the URL it was given.
        token, _, path = target.partition("?")[0].lstrip("/").partition("/")
        if self._ended.is_set() or not secrets.compare_digest(token.encode(), self.token.encode()):
            return Answer.error(401, "This address does not belong to a running rollout.")
        path = f"/{path}".rstrip("/")
        if method == "POST" and path in _MODEL_PATHS:
            return self._model(_MODEL_PATHS[path], body)
        if method == "GET" and path == "/tools":
            return Answer.of(200, {"tools": openai_form.write_tools(self._tools)})
        if method == "POST" and path.startswith("/tools/"):
            return self._tool(unquote(path.removeprefix("/tools/")), body)
        return Answer.error(
            404,
            f"Pawl does not serve {method} {path}. It serves POST {' and '.join(_MODEL_PATHS)}, "
            "GET $PAWL_TOOLS_URL and POST $PAWL_TOOLS_URL/NAME.",
        )

    def _tool(self, name: str, body: bytes) -> Answer:
        if len(self._player.served) >= _CALLS:
            return Answer.error(429, f"A rollout may call tools {_CALLS:,} times.")
        call = self._player.call(name, parse_arguments(body.decode(errors="replace")))
        return Answer(_STATUSES[call.unserved], encodable(call.result or "").encode(), "text/plain; charset=utf-8")

    def _model(self, dialect: Dialect, body: bytes) -> Answer:
        try:
            asked = parse_json(body)
            request = dialect.read_request(asked)
        except PawlError as error:
            return Answer.of(400, dialect.write_error(400, str(error)))
        self._waits.append(wait := [time.monotonic()])
        try:
            reply = self._complete(request, self._check)
        except llm.RequestRejected as error:
            self.rejection = str(error)
            return Answer.of(400, dialect.write_error(400, str(error)))
        except PawlError as error:
            self.fault = str(error)
            return Answer.of(503, dialect.write_error(503, str(error)))
        finally:
            wait.append(time.monotonic())
        self.rejection = ""
        model = str(asked.get("model") or "solver")
        if asked.get("stream"):
            return Answer(200, dialect.write_stream(reply, model), "text/event-stream")
        return Answer.of(200, dialect.write_reply(reply, model))

    def _check(self) -> None:
        if self._ended.is_set():
            raise jobs.Interrupted


@contextmanager
def serving(services: Services) -> Iterator[sandbox.Relay]:
    with tempfile.TemporaryDirectory(prefix="pawl-relay-") as folder:
        path = Path(folder) / "socket"
        server = _Server(path, services)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        prefix = f"/{services.token}"
        try:
            yield sandbox.Relay(
                path,
                {"OPENAI_BASE_URL": f"{prefix}/v1", "ANTHROPIC_BASE_URL": prefix, "PAWL_TOOLS_URL": f"{prefix}/tools"},
            )
        finally:
            services.end()
            server.shutdown()
            server.server_close()


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = _CONNECTIONS

    def __init__(self, path: Path, services: Services) -> None:
        super().__init__(str(path), _Handler)
        self.services = services
        self.room = threading.BoundedSemaphore(_CONNECTIONS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self.room.acquire(timeout=5)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        except jobs.Interrupted:
            pass  # The rollout is over, and nobody is left to answer.
        finally:
            self.room.release()
            connection.close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("An agent's connection broke", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 60

    def do_POST(self) -> None:
        services = self.server.services
        try:
            body = self._body()
        except (Invalid, ValueError) as error:
            self._send(Answer.error(400, f"Pawl could not read the request: {error}"))
            return
        try:
            answer = services.answer(self.command, self.path, body)
        except PawlError as error:  # A live read, say, that its look-up could not make.
            services.fault = str(error)
            answer = Answer.error(503, services.fault)
        except Exception as error:
            logger.exception("The relay failed")
            services.fault = f"Pawl could not answer the agent: {error}"
            answer = Answer.error(500, services.fault)
        self._send(answer)

    do_GET = do_POST

    def log_message(self, format: str, *arguments: Any) -> None:
        logger.debug(format, *arguments)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._take(int(self.headers.get("Content-Length") or 0), 0)
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._take(size, len(body))
            self.rfile.readline(100)
        self.rfile.readline(100)
        return bytes(body)

    def _take(self, size: int, taken: int) -> bytes:
        if not 0 <= size <= limits.JSON_BODY_BYTES - taken:
            raise Invalid(f"a body may hold {limits.size(limits.JSON_BODY_BYTES)}")
        return self.rfile.read(size)

    def _send(self, answer: Answer) -> None:
        self.send_response(answer.status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(answer.body)))
        self.send_header("Connection", "close")
        self.send_header("X-Should-Retry", "false")  # Tells the SDKs that Pawl has already retried.
        self.end_headers()
        self.wfile.write(answer.body)
