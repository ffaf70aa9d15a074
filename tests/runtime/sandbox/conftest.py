import contextlib
import socketserver
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from runtime.sandbox import Relay, SandboxUnavailable
from tests.data import unavailable

from .machine import Machine, install

SETUPS = {
    "bubblewrap-root": ("bubblewrap", True),
    "bubblewrap-user": ("bubblewrap", False),
    "landlock-root": ("landlock", True),
    "landlock-user": ("landlock", False),
    "docker-stand-in": ("docker", False),
}


@pytest.fixture(scope="session")
def installed():
    if sys.platform != "linux":
        unavailable("needs Linux")
    with tempfile.TemporaryDirectory(prefix="pawl-test-") as folder:
        install(Path(folder))
        yield Path(folder)


@pytest.fixture(scope="session", params=SETUPS)
def machine(request, installed):
    with Machine(installed, *SETUPS[request.param]) as machine:
        try:
            machine.run_all()
        except SandboxUnavailable as error:
            unavailable(str(error))
        yield machine


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.path.encode() + b" " + self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # Some tests hang up on purpose.
            super().handle()

    def log_message(self, *_):
        pass


@pytest.fixture
def relay(machine):
    path = machine.folder() / "relay.sock"
    with socketserver.ThreadingUnixStreamServer(str(path), Echo) as server:
        machine.give(path).chmod(0o600)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield Relay(path, {"MODEL_URL": "/model/v1", "TOOLS_URL": "/tools"})
        server.shutdown()
