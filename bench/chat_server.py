"""Serves a function on loopback as an OpenAI-compatible model."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from runtime.chat import ChatRequest, Reply
from runtime.dialects import openai
from workspaces.errors import Invalid


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 128  # The default of 5 would make most of a wave wait a second to connect.

    def __init__(self, model: str, complete: Callable[[ChatRequest], Reply], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.model, self.complete = model, complete
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


@contextmanager
def serving(model: str, complete: Callable[[ChatRequest], Reply]) -> Iterator[str]:
    """Serve in the background, and yield the base URL."""
    with ChatServer(model, complete) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Headers and body go out apart, and the body would wait 40 ms.

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if self.path != "/v1/chat/completions":
                return self._refuse(404, "Only /v1/chat/completions is served.")
            request = openai.read_request(body)
            reply = self.server.complete(request)
        except (Invalid, ValueError) as error:
            return self._refuse(400, str(error))
        if body.get("stream"):
            return self._send(200, openai.write_stream(reply, self.server.model), "text/event-stream")
        return self._send(200, json.dumps(openai.write_reply(reply, self.server.model)).encode())

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would bury the benchmark's own output."""

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, json.dumps(openai.write_error(status, message)).encode())

    def _send(self, status: int, body: bytes, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
