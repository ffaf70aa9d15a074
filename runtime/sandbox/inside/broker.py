"""Answers the command's `connect` calls where it has no network of its own.

Landlock filters ports but not addresses, so seccomp hands every `connect` to the supervisor and the
kernel never performs one. For the relay's address, the command's socket is swapped for one that is
already connected to the supervisor. Changing the address after it was read therefore gains nothing.
"""

from __future__ import annotations

import _socket
import ctypes
import errno
import os
import struct

from .kernel import call, read

PORT = 7295  # Nothing listens here: the address only has to be recognised.
RELAY_ADDRESSES = (
    struct.pack("H", _socket.AF_INET) + struct.pack("!H4B", PORT, 127, 0, 0, 1),
    # Java reaches IPv4 addresses through IPv6 sockets.
    struct.pack("H", _socket.AF_INET6) + struct.pack("!H14x6B", PORT, 255, 255, 127, 0, 0, 1),
)

RECEIVE, RESPOND, ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
NOTIFICATION = struct.Struct("QI4x16x3Q24x")  # id, thread, and connect's three arguments
REPLACE = 1


def answer(listener: int, user: int | None, accepting: bool) -> _socket.socket | None:
    """Answer one call. If it was let through, return the supervisor's end of the connection."""
    notification = ctypes.create_string_buffer(NOTIFICATION.size)
    try:
        call("ioctl", listener, RECEIVE, notification)
    except OSError:
        return None  # The caller was interrupted or killed.
    request, thread, descriptor, pointer, length = NOTIFICATION.unpack(notification.raw)
    ours = None
    try:
        if accepting and _address(thread, pointer, length, user).startswith(RELAY_ADDRESSES):
            ours = _swap_socket(listener, request, thread, descriptor & 0xFFFFFFFF)
    except (OSError, OverflowError):
        pass  # A bad pointer or descriptor is refused like a bad address.
    try:
        call("ioctl", listener, RESPOND, struct.pack("QqiI", request, 0, 0 if ours else -errno.EACCES, 0))
    except OSError:
        return None
    return ours


def _address(thread: int, pointer: int, length: int, user: int | None) -> bytes:
    # Root in a container may not read another user's memory, but that user may.
    if user is not None:
        call("setfsgid", user)
        call("setfsuid", user)
    try:
        with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), min(length, 28), pointer)
    finally:
        if user is not None:
            call("setfsuid", os.geteuid())
            call("setfsgid", os.getegid())


def _swap_socket(listener: int, request: int, thread: int, descriptor: int) -> _socket.socket:
    fields = read(f"/proc/{thread}/fdinfo/{descriptor}").split()
    if b"flags:" not in fields:
        raise OSError(errno.EBADF, "not an open descriptor")
    flags = int(fields[fields.index(b"flags:") + 1], 8)
    ours, theirs = _connected_pair()
    try:
        theirs.setblocking(not flags & os.O_NONBLOCK)
        swap = struct.pack("QIIII", request, REPLACE, theirs.fileno(), descriptor, flags & os.O_CLOEXEC)
        call("ioctl", listener, ADD_DESCRIPTOR, swap)
    finally:
        theirs.close()
    return ours


def _connected_pair() -> tuple[_socket.socket, _socket.socket]:
    """A real TCP pair, since HTTP clients set TCP options and fail on any other kind of socket."""
    door, theirs = listen(), _socket.socket()
    try:
        theirs.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        theirs.connect(door.getsockname())
        while True:
            ours, peer = accept(door)
            if peer == theirs.getsockname():
                return ours, theirs
            ours.close()
    finally:
        door.close()


def listen() -> _socket.socket:
    door = _socket.socket()
    door.bind(("127.0.0.1", 0))
    door.listen(128)
    return door


def accept(door: _socket.socket) -> tuple[_socket.socket, object]:
    descriptor, peer = door._accept()  # type: ignore[attr-defined]
    connection = _socket.socket(fileno=descriptor)
    connection.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    return connection, peer
