"""An HTTP proxy on the sandbox's relay, which connects to the granted hosts and to nothing else."""

import selectors
import socket
import socketserver
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from runtime import sandbox

_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
_WEB_PORTS = (80, 443)
_CONNECTIONS = 16
_LONGEST_HEAD = 65_536
_PATIENCE = 10.0


def granted(host: str) -> set[tuple[str, int]]:
    """The addresses that HOST or HOST:PORT stands for. Raises ValueError for anything else."""
    parts = urlsplit(f"//{host}")
    if not parts.hostname or parts.netloc != host or parts.port == 0 or set(host) & set("@* "):
        raise ValueError(host)
    return {(parts.hostname, port) for port in ([parts.port] if parts.port else _WEB_PORTS)}


class Proxy(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path: Path, hosts: Sequence[str]) -> None:
        super().__init__(str(path), _Handler)
        self.relay = sandbox.Relay(path, dict.fromkeys(_VARIABLES, ""))
        self.allowed = {address for host in hosts for address in granted(host)}
        self.refused = ""
        """The last address that was asked for and not granted."""
        self.closing = threading.Event()
        self.room = threading.BoundedSemaphore(_CONNECTIONS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self.room.acquire(timeout=1)


@contextmanager
def serving(hosts: Sequence[str]) -> Iterator[Proxy]:
    with tempfile.TemporaryDirectory(prefix="pawl-proxy-") as folder, Proxy(Path(folder) / "socket", hosts) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.closing.set()
            proxy.shutdown()


class _Handler(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        self.request.settimeout(_PATIENCE)
        # Hanging up is the answer to every failure, since a client could print an error page as its result.
        with suppress(OSError, ValueError):
            self._connect(*self._read_head())

    def finish(self) -> None:
        self.server.room.release()

    def _read_head(self) -> tuple[list[str], bytes]:
        data = b""
        while b"\r\n\r\n" not in data:
            if len(data) > _LONGEST_HEAD or not (piece := self.request.recv(4096)):
                raise ValueError("no request")
            data += piece
        head, _, rest = data.partition(b"\r\n\r\n")
        return head.decode("latin-1").split("\r\n"), rest

    def _connect(self, head: list[str], rest: bytes) -> None:
        method, target, version = head[0].split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        address = (url.hostname or "", url.port or 80)
        if address not in self.server.allowed:
            self.server.refused = "{}:{}".format(*address)
            return
        with socket.create_connection(address, _PATIENCE) as upstream:
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            else:
                # One request a connection, or a client would send its next host's request here too.
                kept = [line for line in head[1:] if not line.lower().startswith(("proxy-", "connection:"))]
                path = (url.path or "/") + (f"?{url.query}" if url.query else "")
                lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
                upstream.sendall("\r\n".join(lines).encode("latin-1"))
            upstream.sendall(rest)
            self._carry(upstream)

    def _carry(self, upstream: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self.request, selectors.EVENT_READ, upstream)
            selector.register(upstream, selectors.EVENT_READ, self.request)
            while selector.get_map() and not self.server.closing.is_set():
                for ready, _ in selector.select(0.2):
                    source = self.request if ready.data is upstream else upstream
                    if piece := source.recv(65_536):
                        ready.data.sendall(piece)
                    else:
                        selector.unregister(source)
                        ready.data.shutdown(socket.SHUT_WR)
