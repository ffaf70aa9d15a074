"""Forks the command, and takes its privileges away before it starts."""

from __future__ import annotations

import _socket
import ctypes
import os
import resource
import struct

from . import kernel, ruleset
from .passage import open_passages
from .plan import Plan

SET_MODE_FILTER, NEW_LISTENER = 1, 8


class Child:
    """A started command. Raises OSError if it could not be confined."""

    def __init__(self, plan: Plan) -> None:
        (stdin, self.stdin), (self.stdout, stdout), (self.stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
        ours, theirs = _socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                for number, pipe in enumerate((stdin, stdout, stderr)):
                    os.dup2(pipe, number)
                _confine(plan, theirs)
                os._exit(_execute(plan))
            except BaseException as error:
                theirs.sendall(b"!" + str(error).encode(errors="replace"))
            finally:
                os._exit(1)
        theirs.close()
        for pipe in (stdin, stdout, stderr):
            os.close(pipe)
        os.set_blocking(self.stdin, False)
        self.exited = kernel.call("syscall", kernel.PIDFD_OPEN, self.pid, 0)

        message, attachments, _, _ = ours.recvmsg(4096, _socket.CMSG_SPACE(4))
        ours.close()
        if not message.startswith(b"."):
            raise OSError(message[1:].decode(errors="replace") or "the command died before it was confined")
        self.connects: int | None = struct.unpack("i", attachments[0][2])[0] if attachments else None


def _confine(plan: Plan, supervisor: _socket.socket) -> None:
    os.setsid()
    os.umask(0o022)
    for number in (kernel.SIGPIPE, kernel.SIGXFSZ):  # Python ignores these, and exec would keep that.
        kernel.restore_signal(number)
    _volunteer_for_oom_killer()
    if plan.closed_folders:
        open_passages(plan)
    if plan.user is not None:
        for number in range(3):
            os.fchown(number, plan.user, plan.user)  # Or the command could not open /dev/stdout.
        os.setgroups([])
        os.setresgid(plan.user, plan.user, plan.user)
        os.setresuid(plan.user, plan.user, plan.user)
    if os.geteuid() == 0:
        raise OSError("the command would have run as root")
    _drop_capabilities()
    kernel.prctl(kernel.PR_SET_PDEATHSIG, kernel.SIGKILL)
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    try:
        os.chdir(plan.cwd)
    except PermissionError:
        raise OSError(
            f"user {os.geteuid()} cannot enter {plan.cwd}; keep scratch folders where others may pass"
        ) from None

    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, plan.file_bytes)
    if plan.kernel_processes is not None:
        _lower(resource.RLIMIT_NPROC, plan.kernel_processes)
    if plan.landlock_rules:
        ruleset.restrict(plan.landlock_rules)
    attachments = []
    if plan.syscall_filter is not None:
        program = ctypes.create_string_buffer(plan.syscall_filter)
        header = struct.pack("HP", len(plan.syscall_filter) // 8, ctypes.addressof(program))
        flags = NEW_LISTENER if plan.brokered else 0
        listener = kernel.call("syscall", plan.seccomp_syscall, SET_MODE_FILTER, flags, header)
        if plan.brokered:
            attachments.append((_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener)))
    supervisor.sendmsg([b"."], attachments)


def _volunteer_for_oom_killer() -> None:
    """If the machine runs out of memory between two samples, the command dies rather than Pawl."""
    kernel.prctl(kernel.PR_SET_DUMPABLE, 1)  # Without this its files in /proc belong to root.
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        return  # Some containers mount /proc read-only.


def _drop_capabilities() -> None:
    """A service may hold capabilities without being root, and would pass them on."""
    version_3 = 0x20080522
    kernel.call("capset", ctypes.create_string_buffer(struct.pack("Ii", version_3, 0)), bytes(24))


def _lower(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _execute(plan: Plan) -> int:
    """Become the command, or return the exit code that a shell would give."""
    code, reason = 127, "command not found"
    for program in filter(None, (plan.argv[0], plan.fallback_program)):
        folders = [""] if "/" in program else plan.env.get("PATH", "").split(":")
        for folder in folders:
            path = os.path.join(folder, program)
            if not os.path.exists(path):
                continue
            try:
                os.execve(path, [program, *plan.argv[1:]], plan.env)
            except OSError as error:
                code, reason = 126, str(error.strerror)
            except ValueError as error:
                code, reason = 126, str(error)
    os.write(2, f"{plan.argv[0]}: {reason}\n".encode(errors="replace"))
    return code
