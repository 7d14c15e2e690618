"""A seccomp filter for what Landlock does not cover: sockets, signals and file metadata.

Standard library only: it runs inside the target. A denied call fails with EPERM.
"""

import ctypes
import errno
import os
import struct

from actors.executor.landlock import checked, libc

PR_SET_SECCOMP, MODE_FILTER = 22, 2
LOAD, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, JUMP_IF_BITS, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x00050000
NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in struct seccomp_data
X32_CALLS = 0x40000000
CLONE_THREAD = 0x10000
F_SETOWN, F_SETOWN_EX = 8, 15
SOCKET_TYPE_IS_DATAGRAM = 2

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on those two machines, or None where it does not exist.
DENIED = {
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    "setsid": (112, 157),  # so that killing the process group kills everything
    "setpgid": (109, 154),
    "tkill": (200, 130),
    "pidfd_send_signal": (424, 424),
    "setpriority": (141, 140),
    "keyctl": (250, 219),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "truncate": (76, 45),  # Landlock covers it only from Linux 6.2
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
}
SIGNALLING = {"kill": (62, 129), "tgkill": (234, 131), "sigqueue": (129, 138), "tgsigqueue": (297, 240)}
ON_ITSELF_ONLY = {"prlimit64": (302, 261), "sched_setaffinity": (203, 122)}  # pid 0 is the caller
FORKING = {"fork": (57, None), "vfork": (58, None)}
CLONE, CLONE3, FCNTL, SOCKETPAIR = (56, 220), (435, 435), (72, 25), (53, 199)

Instruction = tuple[int, int, int, int]
PERMIT: Instruction = (RETURN, 0, 0, ALLOW)
DENY: Instruction = (RETURN, 0, 0, FAIL | errno.EPERM)


def supported() -> bool:
    return os.uname().machine in MACHINES


def _depending_on(argument: int, test: int, value: int, *, permitted: bool) -> list[Instruction]:
    return [(LOAD, 0, 0, argument), (test, int(not permitted), int(permitted), value), PERMIT, DENY]


def restrict(*, may_fork: bool) -> None:
    """Bind this process for good. From here on it can signal only itself."""
    machine = os.uname().machine
    column = list(MACHINES).index(machine)
    own_signals = _depending_on(FIRST_ARGUMENT, JUMP_IF_EQUAL, os.getpid(), permitted=True)
    own_limits = _depending_on(FIRST_ARGUMENT, JUMP_IF_EQUAL, 0, permitted=True)
    no_owner = [
        (LOAD, 0, 0, SECOND_ARGUMENT),
        (JUMP_IF_EQUAL, 2, 0, F_SETOWN),
        (JUMP_IF_EQUAL, 1, 0, F_SETOWN_EX),
    ]
    rules: list[tuple[tuple[int, int | None], list[Instruction]]] = [
        *((numbers, [DENY]) for numbers in DENIED.values()),
        *((numbers, own_signals) for numbers in SIGNALLING.values()),
        *((numbers, own_limits) for numbers in ON_ITSELF_ONLY.values()),
        (FCNTL, [*no_owner, PERMIT, DENY]),  # a descriptor's owner is sent signals
        # asyncio needs a stream pair; one end of a datagram pair could write to any local socket.
        (SOCKETPAIR, _depending_on(SECOND_ARGUMENT, JUMP_IF_BITS, SOCKET_TYPE_IS_DATAGRAM, permitted=False)),
    ]
    if not may_fork:
        rules += [(numbers, [DENY]) for numbers in FORKING.values()]
        rules.append((CLONE, _depending_on(FIRST_ARGUMENT, JUMP_IF_BITS, CLONE_THREAD, permitted=True)))
        rules.append((CLONE3, [(RETURN, 0, 0, FAIL | errno.ENOSYS)]))  # libc then falls back on clone
    program = [(LOAD, 0, 0, ARCHITECTURE), (JUMP_IF_EQUAL, 1, 0, MACHINES[machine]), DENY]
    program += [(LOAD, 0, 0, NUMBER), (JUMP_IF_AT_LEAST, 0, 1, X32_CALLS), DENY]
    for numbers, decision in rules:
        if (number := numbers[column]) is not None:
            program += [(JUMP_IF_EQUAL, 0, len(decision), number), *decision]
    program.append(PERMIT)
    code = ctypes.create_string_buffer(b"".join([struct.pack("HBBI", *step) for step in program]))
    checked(libc.prctl(PR_SET_SECCOMP, MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))))
