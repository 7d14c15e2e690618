"""Landlock (Linux 5.13 and later): an unprivileged limit on files, inherited by every child process.

Standard library only: it runs inside the target.
"""

import ctypes
import os
import stat
import struct
import sys
from _collections_abc import Iterable  # already loaded, unlike `collections`

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # the same on every architecture
ASK_VERSION = RULE_PATH_BENEATH = 1
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION_3 = 0x20080522

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
TRUNCATE, DEVICE_IOCTL = 1 << 14, 1 << 15
READING = EXECUTE | READ_FILE | READ_DIR
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_IOCTL
RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # later versions have 16
SCOPES_SINCE = 6
SIGNALS_AND_ABSTRACT_SOCKETS = 3

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    """The kernel's Landlock version; 0 if it has none."""
    return max(0, libc.syscall(CREATE_RULESET, None, 0, ASK_VERSION)) if sys.platform == "linux" else 0


def ruleset(readable: Iterable[str], writable: Iterable[str]) -> int:
    """A descriptor for rules that allow these paths, with all below them, and no others."""
    abi = version()
    everything = (1 << RIGHTS_IN_VERSION.get(abi, 16)) - 1
    handled = struct.pack("QQQ", everything, 0, SIGNALS_AND_ABSTRACT_SOCKETS if abi >= SCOPES_SINCE else 0)
    rules = checked(libc.syscall(CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    for paths, rights in ((readable, READING), (writable, everything)):
        for path in paths:
            try:
                handle = os.open(path, os.O_PATH)
            except OSError:
                continue
            granted = rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & FOR_FILES
            checked(libc.syscall(ADD_RULE, rules, RULE_PATH_BENEATH, struct.pack("=Qi", granted, handle), 0))
            os.close(handle)
    return rules


def restrict(rules: int) -> None:
    """Bind this process to a ruleset for good, and give up root's capabilities."""
    checked(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    checked(libc.syscall(RESTRICT_SELF, rules, 0))
    header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION_3, 0))
    checked(libc.capset(header, bytes(24)))
