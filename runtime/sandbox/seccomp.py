"""The system calls a command may not make, compiled to a filter by the system's libseccomp."""

import ctypes
import errno
import socket
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .contract import SandboxError

ALLOW, ASK_SUPERVISOR = 0x7FFF0000, 0x7FC00000
NOT_EQUAL, AT_LEAST, MASKED_EQUAL = 1, 5, 7
CLONE_NEWUSER, MSG_FASTOPEN = 0x10000000, 0x20000000


class Condition(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    ]


@dataclass(frozen=True)
class Rule:
    syscall: str
    action: int
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Filter:
    program: bytes
    seccomp_syscall: int


def refuse(syscall: str, *conditions: Condition, code: int = errno.EPERM) -> Rule:
    return Rule(syscall, 0x00050000 | code, conditions)


def equals(argument: int, value: int, mask: int = 0xFFFFFFFF) -> Condition:
    """Masked, because the kernel ignores the upper half of an int and so must the filter."""
    return Condition(argument, MASKED_EQUAL, mask, value)


def has_flag(argument: int, flag: int) -> Condition:
    return equals(argument, flag, mask=flag)


def only_families(*allowed: int) -> Iterator[Rule]:
    for syscall in ("socket", "socketpair"):
        yield refuse(syscall, Condition(0, AT_LEAST, max(allowed) + 1), code=errno.EAFNOSUPPORT)
        for family in set(range(max(allowed))) - set(allowed):
            yield refuse(syscall, equals(0, family), code=errno.EAFNOSUPPORT)


def no_namespaces() -> Iterator[Rule]:
    yield from map(refuse, ("unshare", "setns", "mount"))
    yield refuse("clone", has_flag(0, CLONE_NEWUSER))
    yield refuse("clone3", code=errno.ENOSYS)  # A filter cannot see its flags; libc falls back to clone.


def common_rules() -> Iterator[Rule]:
    yield from no_namespaces()
    yield from map(refuse, ("add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd"))
    yield refuse("syslog")
    yield refuse("io_uring_setup", code=errno.ENOSYS)  # Its operations would bypass the filter.
    yield refuse("prlimit64", Condition(0, NOT_EQUAL, 0))  # Only a process's own limits.


def own_network_rules() -> Iterator[Rule]:
    yield from common_rules()
    # Some families, such as a virtual machine's sockets to its host, ignore network namespaces.
    yield from only_families(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)


def shared_network_rules() -> Iterator[Rule]:
    """Leave only stream sockets, and no way to connect one but through the supervisor."""
    yield from common_rules()
    yield from only_families(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6)
    for kind in set(range(16)) - {socket.SOCK_STREAM}:
        yield refuse("socket", equals(1, kind, mask=0xF), code=errno.EACCES)
        if kind != socket.SOCK_SEQPACKET:  # Rust starts its children with such a pair.
            yield refuse("socketpair", equals(1, kind, mask=0xF), code=errno.EACCES)
    yield refuse("socket", Condition(2, AT_LEAST, socket.IPPROTO_TCP + 1), code=errno.EPROTONOSUPPORT)
    yield Rule("connect", ASK_SUPERVISOR)
    yield refuse("bind", code=errno.EACCES)
    yield refuse("listen", code=errno.EACCES)
    for syscall, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        yield refuse(syscall, has_flag(flags, MSG_FASTOPEN))  # It connects without calling connect.

    # With no namespaces, these would reach the host's other processes.
    yield from map(refuse, ("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"))
    yield from map(refuse, ("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink", "ioprio_set"))
    yield refuse("setpriority", Condition(0, NOT_EQUAL, 0))
    yield refuse("setpriority", Condition(1, NOT_EQUAL, 0))
    for syscall in ("sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"):
        yield refuse(syscall, Condition(0, NOT_EQUAL, 0))


def compile_filter(rules: Iterable[Rule]) -> Filter:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        raise SandboxError("libseccomp is not installed (the package libseccomp2 or libseccomp)") from error
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(ALLOW)))
    try:
        for rule in rules:
            number = library.seccomp_syscall_resolve_name(rule.syscall.encode())
            conditions = (Condition * len(rule.conditions))(*rule.conditions)
            action = ctypes.c_uint32(rule.action)
            if library.seccomp_rule_add_array(context, action, number, len(conditions), conditions):
                raise SandboxError(f"libseccomp cannot filter {rule.syscall}; it needs version 2.5 or newer")
        with tempfile.TemporaryFile() as file:
            if library.seccomp_export_bpf(context, file.fileno()):
                raise SandboxError("libseccomp could not compile the filter")
            file.seek(0)
            return Filter(file.read(), library.seccomp_syscall_resolve_name(b"seccomp"))
    finally:
        library.seccomp_release(context)
