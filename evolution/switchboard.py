"""A sandbox has one socket. This shares it between the relay to Pawl and the proxy to granted hosts."""

import socket
import socketserver
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from runtime import sandbox
from runtime.lookups import proxy

DIRECT = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
"""For the program's environment, so that it does not ask the proxy for Pawl."""

_CONNECTIONS = 64
_LONGEST_LINE = 65_536
_PATIENCE = 10.0


@contextmanager
def serving(relay: sandbox.Relay, hosts: Sequence[str]) -> Iterator[sandbox.Relay]:
    with (
        tempfile.TemporaryDirectory(prefix="pawl-switchboard-") as folder,
        proxy.serving(hosts) as outward,
        _Switchboard(Path(folder) / "socket", relay.socket, outward.relay.socket) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield sandbox.Relay(Path(folder) / "socket", {**relay.variables, **outward.relay.variables})
        finally:
            server.shutdown()


class _Switchboard(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = _CONNECTIONS

    def __init__(self, path: Path, inward: Path, outward: Path) -> None:
        super().__init__(str(path), _Handler)
        self.inward, self.outward = inward, outward
        self.room = threading.BoundedSemaphore(_CONNECTIONS)

    def verify_request(self, request: object, client_address: object) -> bool:
        return self.room.acquire(timeout=1)


class _Handler(socketserver.BaseRequestHandler):
    server: _Switchboard

    def handle(self) -> None:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as onward:
            self.request.settimeout(_PATIENCE)
            start = b""
            while b"\n" not in start and len(start) < _LONGEST_LINE and (piece := self.request.recv(4096)):
                start += piece
            self.request.settimeout(None)
            # A request to a proxy names a host. One to a server names only a path.
            for_pawl = start.partition(b" ")[2].startswith(b"/")
            onward.connect(str(self.server.inward if for_pawl else self.server.outward))
            onward.sendall(start)
            threading.Thread(target=_carry, args=[self.request, onward], daemon=True).start()
            _carry(onward, self.request)

    def finish(self) -> None:
        self.server.room.release()


def _carry(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while piece := source.recv(65_536):
            sink.sendall(piece)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
