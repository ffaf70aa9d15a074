"""Runs one plan: carries the command's streams, holds it to its limits, and reports how it ended.

When the link ends, because Pawl cancelled or died, the supervisor kills the command and leaves.
"""

from __future__ import annotations

import _socket
import os
import select
import sys
import time

from . import broker, family, kernel
from .child import Child
from .link import CHUNK, MAX_STREAMS, OPEN, OUTPUT, REPORT, WINDOW, Link
from .plan import Plan

SAMPLE_SECONDS = 0.05
KILLED = 128 + kernel.SIGKILL


class Supervisor:
    def __init__(self, link: Link, plan: Plan) -> None:
        self.link, self.plan = link, plan
        self.door: _socket.socket | None = None
        if plan.relay_variables is not None:
            self.door = None if plan.brokered else broker.listen()
            port = self.door.getsockname()[1] if self.door else broker.PORT
            for name, path in plan.relay_variables.items():
                plan.env[name] = f"http://127.0.0.1:{port}{path}"
        self.child = Child(plan)
        self.deadline = time.monotonic() + plan.seconds
        self.unsent = memoryview(plan.stdin)
        self.feeding = True
        self.outputs = {self.child.stdout: 1, self.child.stderr: 2}
        self.connections = 0

    def watch(self) -> tuple[int, str]:
        """Return the exit code, and the limit that was exceeded if any."""
        next_sample = time.monotonic() + SAMPLE_SECONDS
        while not self.link.ended:
            ready = self.link.wait(next_sample - time.monotonic(), self._interests())
            self.link.receive()
            self._serve(ready)
            if ending := self._reap():
                return ending
            if time.monotonic() >= next_sample:
                if limit := self._exceeded():
                    return KILLED, limit
                next_sample = time.monotonic() + SAMPLE_SECONDS
        return KILLED, ""

    def report(self, code: int, limit: str) -> None:
        for pipe in list(self.outputs):
            os.set_blocking(pipe, False)
            while pipe in self.outputs:
                self._forward(pipe)
        self.link.close_streams()
        self.link.send(REPORT, code, limit.encode())
        while self.link.outbox and not self.link.ended:
            self.link.wait(1, {})

    def _interests(self) -> dict[int, int]:
        wanted = {self.child.exited: select.POLLIN}
        if len(self.link.outbox) < WINDOW:
            wanted.update(dict.fromkeys(self.outputs, select.POLLIN))
        if self.feeding:
            wanted[self.child.stdin] = select.POLLOUT
        if self.door:
            wanted[self.door.fileno()] = select.POLLIN
        if self.child.connects is not None:
            wanted[self.child.connects] = select.POLLIN
        return wanted

    def _serve(self, ready: dict[int, int]) -> None:
        accepting = self.plan.relay_variables is not None and len(self.link.streams) < MAX_STREAMS
        for descriptor, events in ready.items():
            connection = None
            if descriptor in self.outputs:
                self._forward(descriptor)
            elif descriptor == self.child.stdin and self.feeding:
                self._feed()
            elif descriptor == self.child.connects and events & select.POLLIN:
                connection = broker.answer(descriptor, self.plan.user, accepting)
            elif self.door and descriptor == self.door.fileno():
                connection, _ = broker.accept(self.door)
            if connection and accepting:
                self.connections += 1
                self.link.attach(self.connections, connection)
                self.link.send(OPEN, self.connections)
            elif connection:
                connection.close()

    def _feed(self) -> None:
        try:
            self.unsent = self.unsent[os.write(self.child.stdin, self.unsent[:CHUNK]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self.unsent = self.unsent[:0]
        if not self.unsent:
            self.feeding = False
            os.close(self.child.stdin)

    def _forward(self, pipe: int) -> None:
        try:
            data = os.read(pipe, CHUNK)
        except BlockingIOError:
            data = b""  # Only in the last sweep, when no writer is alive.
        if data:
            self.link.send(OUTPUT, self.outputs[pipe], data)
        else:
            del self.outputs[pipe]

    def _reap(self) -> tuple[int, str] | None:
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == 0:
                return None
            if usage.ru_maxrss * 1024 > self.plan.memory_bytes:  # A peak that fell between samples.
                return KILLED, "memory"
            if pid == self.child.pid:
                code = os.waitstatus_to_exitcode(status)
                code = code if code >= 0 else 128 - code
                return code, "file" if code == 128 + kernel.SIGXFSZ else ""

    def _exceeded(self) -> str | None:
        if time.monotonic() >= self.deadline:
            return "time"
        pids = family.descendants()
        if sum(len(family.threads(pid)) for pid in pids) > self.plan.processes:
            return "processes"
        folders = [os.statvfs(folder) for folder in self.plan.memory_folders]
        in_files = sum((folder.f_blocks - folder.f_bfree) * folder.f_frsize for folder in folders)
        if family.use_more_memory_than(pids, self.plan.memory_bytes - in_files):
            return "memory"
        return None


def main() -> None:
    # The first process of a namespace gets only the signals it handles, so it handles none.
    kernel.restore_signal(kernel.SIGINT)
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)  # Keeps a command of the same user out of its memory.
    kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    link = Link(0, 1, largest_frame=sys.maxsize)
    while (message := link.receive()) is None:
        if link.ended:
            return
        link.wait(1, {})
    try:
        supervisor = Supervisor(link, Plan.decode(message[2]))
        code, limit = supervisor.watch()
    except OSError as error:
        sys.exit(str(error))
    finally:
        family.kill_all()
    supervisor.report(code, limit)
    os._exit(0)  # Tearing the interpreter down would add milliseconds to every command.
