"""Everything the supervisor is told. It travels over the link, so no token shows in a process list."""

from __future__ import annotations

import marshal


class Plan:
    argv: list[str]
    fallback_program: str | None = None  # Tried when argv[0] cannot be started.
    cwd: str
    env: dict[str, str]
    stdin: bytes
    relay_variables: dict[str, str] | None = None

    seconds: float
    memory_bytes: int
    processes: int
    file_bytes: int
    kernel_processes: int | None = None  # RLIMIT_NPROC, for what grows too fast to be sampled.
    memory_folders: tuple[str, ...] = ()  # Private tmpfs mounts, whose contents count as memory.

    user: int | None = None  # The user and group to become, when the supervisor is root.
    syscall_filter: bytes | None = None
    seccomp_syscall: int = 0  # Its number differs between processors.

    # For Landlock, which shares the host's files and network.
    landlock_rules: tuple[tuple[str, str], ...] = ()  # (path, "read" or "write")
    brokered: bool = False
    closed_folders: tuple[str, ...] = ()
    links: tuple[tuple[str, str], ...] = ()  # (path, target)

    def encode(self) -> bytes:
        return marshal.dumps(vars(self), 4)

    @classmethod
    def decode(cls, data: bytes) -> Plan:
        plan = cls()
        vars(plan).update(marshal.loads(data))
        return plan
