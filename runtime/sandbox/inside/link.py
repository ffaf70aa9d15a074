"""The one channel between Pawl and a supervisor: frames on the supervisor's standard input and output.

Standard streams cross any boundary, even that of a virtual machine on a Mac, where a mounted socket
does not. Both ends run this module. Relayed connections are numbered streams, each with a window of
its own, so a slow reader neither fills memory nor holds up the others.
"""

from __future__ import annotations

import _socket
import os
import select
import struct

PLAN, OUTPUT, REPORT, OPEN, DATA, TAKEN, END, REFUSED = range(8)

HEADER = struct.Struct("!BII")  # kind, stream number, length
CHUNK = 64 * 1024
WINDOW = 4 * CHUNK
MAX_STREAMS = 64


class LinkError(Exception):
    """The other end sent something that this module never would."""


class Stream:
    def __init__(self, connection: _socket.socket) -> None:
        connection.setblocking(False)
        self.connection = connection
        self.unwritten = bytearray()
        self.in_flight = 0
        self.reading = True
        self.writing = True
        self.peer_ended = False

    def interest(self) -> int:
        can_read = self.reading and self.in_flight < WINDOW
        return (select.POLLIN if can_read else 0) | (select.POLLOUT if self.unwritten else 0)


class Link:
    def __init__(self, reader: int, writer: int, largest_frame: int = CHUNK) -> None:
        os.set_blocking(reader, False)
        os.set_blocking(writer, False)
        self.reader, self.writer = reader, writer
        self.largest_frame = largest_frame
        self.inbox, self.outbox = bytearray(), bytearray()
        self.streams: dict[int, Stream] = {}
        self.ended = False

    def send(self, kind: int, number: int = 0, data: bytes = b"") -> None:
        self.outbox += HEADER.pack(kind, number, len(data)) + data

    def attach(self, number: int, connection: _socket.socket) -> None:
        self.streams[number] = Stream(connection)

    def close_streams(self) -> None:
        while self.streams:
            self.streams.popitem()[1].connection.close()

    def wait(self, seconds: float, others: dict[int, int]) -> dict[int, int]:
        """Move what bytes can be moved, and return the poll events of the `others` that are ready."""
        wanted = {stream.connection.fileno(): stream.interest() for stream in self.streams.values()}
        wanted[self.writer] = select.POLLOUT if self.outbox else 0
        wanted[self.reader] = wanted.get(self.reader, 0) | select.POLLIN
        poller = select.poll()
        for descriptor, events in {**wanted, **others}.items():
            if events:
                poller.register(descriptor, events)
        ready = dict(poller.poll(max(seconds, 0) * 1000))

        for number, stream in list(self.streams.items()):
            if stream.connection.fileno() in ready:
                self._read_stream(number, stream)
                self._write_stream(number, stream)
        self._flush()
        if self.reader in ready:
            self._fill()
        return {descriptor: events for descriptor, events in ready.items() if descriptor in others}

    def receive(self) -> tuple[int, int, bytes] | None:
        """The next message for the caller. Frames of attached streams are dealt with on the way."""
        while len(self.inbox) >= HEADER.size:
            kind, number, length = HEADER.unpack_from(self.inbox)
            if kind > REFUSED or length > self.largest_frame:
                raise LinkError(f"it sent {bytes(self.inbox[:80])!r}, which is not a frame")
            end = HEADER.size + length
            if len(self.inbox) < end:
                break
            data = bytes(self.inbox[HEADER.size : end])
            del self.inbox[:end]
            if kind < DATA:
                return kind, number, data
            if number in self.streams:
                self._deliver(kind, number, data)
        return None

    def _flush(self) -> None:
        try:
            if self.outbox:
                del self.outbox[: os.write(self.writer, self.outbox)]
        except BlockingIOError:
            pass
        except OSError:
            self.outbox.clear()  # The other end is gone, but its last words may be unread.

    def _fill(self) -> None:
        try:
            data = os.read(self.reader, WINDOW)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self.inbox += data
        self.ended = not data

    def _deliver(self, kind: int, number: int, data: bytes) -> None:
        stream = self.streams[number]
        if kind == DATA and stream.writing:
            stream.unwritten += data
            if len(stream.unwritten) > WINDOW + CHUNK:
                raise LinkError("it overran a stream's window")
        elif kind == TAKEN:
            stream.in_flight -= int.from_bytes(data, "big")
        elif kind == END:
            stream.peer_ended = True
        elif kind == REFUSED:
            stream.reading = False
        self._write_stream(number, stream)

    def _read_stream(self, number: int, stream: Stream) -> None:
        if not stream.interest() & select.POLLIN:
            return
        try:
            data = stream.connection.recv(CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        stream.in_flight += len(data)
        stream.reading = bool(data)
        self.send(DATA if data else END, number, data)

    def _write_stream(self, number: int, stream: Stream) -> None:
        try:
            if stream.unwritten:
                count = stream.connection.send(stream.unwritten)
                del stream.unwritten[:count]
                self.send(TAKEN, number, count.to_bytes(4, "big"))
            if stream.writing and stream.peer_ended and not stream.unwritten:
                stream.writing = False
                stream.connection.shutdown(_socket.SHUT_WR)
        except BlockingIOError:
            pass
        except OSError:
            stream.writing = False
            stream.unwritten.clear()
            self.send(REFUSED, number)
        if not (stream.reading or stream.writing):
            self.streams.pop(number).connection.close()
