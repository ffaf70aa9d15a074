"""Plays Pawl's worker in a process of its own, so that tests can choose its user and kill it.

It reads pickled (options, commands) and answers with the results, or with the exception.
"""

import ctypes
import os
import pickle
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

from runtime import sandbox
from runtime.sandbox import seccomp
from runtime.sandbox.inside import kernel


def close_namespaces():
    """What a container engine's default seccomp profile does."""
    rules = [*seccomp.no_namespaces(), seccomp.refuse("clone", seccomp.has_flag(0, 0x20000))]
    compiled = seccomp.compile_filter(rules)
    program = ctypes.create_string_buffer(compiled.program)
    kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
    header = struct.pack("HP", len(compiled.program) // 8, ctypes.addressof(program))
    kernel.call("syscall", compiled.seccomp_syscall, 1, 0, header)


def run(found, command):
    def check():
        if os.access(command.root / "cancel", os.F_OK):  # Path.exists raises if the root is locked.
            raise InterruptedError("cancelled")

    return found.run(command, check)


def main():
    if "--no-namespaces" in sys.argv:
        close_namespaces()
    os.dup2(os.open(__file__, os.O_RDONLY), 77, inheritable=True)
    while sys.stdin.buffer.peek():
        options, commands = pickle.load(sys.stdin.buffer)
        try:
            found = sandbox.find(options)
            with ThreadPoolExecutor(32) as pool:
                answer = found.name, list(pool.map(run, [found] * len(commands), commands))
        except Exception as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
