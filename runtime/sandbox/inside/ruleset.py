"""Landlock: confines a process and all it starts to the paths given."""

from __future__ import annotations

import os
import stat
import struct

from .kernel import call

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
PATH_BENEATH = 1

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_CHAR, MAKE_BLOCK, TRUNCATE, IOCTL_DEV = 1 << 6, 1 << 11, 1 << 14, 1 << 15
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV
GRANTS = {"read": EXECUTE | READ_FILE | READ_DIR, "write": ~(MAKE_CHAR | MAKE_BLOCK)}

# The versions of Landlock that brought each protection.
RENAMES, TRUNCATION, TCP, DEVICES, SIGNALS = 2, 3, 4, 5, 6


def version() -> int:
    return call("syscall", CREATE_RULESET, None, 0, 1)


def restrict(rules: tuple[tuple[str, str], ...]) -> None:
    known = version()
    handled = (1 << (13 + sum(known >= since for since in (RENAMES, TRUNCATION, DEVICES)))) - 1
    bind_and_connect = 3 if known >= TCP else 0
    abstract_sockets_and_signals = 3 if known >= SIGNALS else 0
    attributes = struct.pack("QQQ", handled, bind_and_connect, abstract_sockets_and_signals)
    ruleset = call("syscall", CREATE_RULESET, attributes, len(attributes), 0)
    for path, grant in rules:
        try:
            target = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            continue  # Leaving a rule out only ever grants less.
        rights = GRANTS[grant] & handled
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= FILE_RIGHTS
        call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
        os.close(target)
    call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
