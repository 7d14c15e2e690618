"""Waiting for a forked program, and reading what it left. Standard library only."""

import os
import signal
from collections.abc import Callable

from actors.executor.landlock import checked, libc

CLOSE_ON_EXEC = 1
HEAD_BYTES = TAIL_BYTES = 32 << 10
# A CPU timer stops a busy program. This much more wall time stops one that sleeps or defeats the timer.
WALL_FACTOR, WALL_SLACK = 4, 1.0


def ends_in_time(pid: int, cpu_seconds: float, progress: Callable[[], object] = lambda: None) -> bool:
    """Wait for the process to end, for as long as `progress` keeps changing."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            before = progress()
            woken = signal.sigtimedwait([signal.SIGCHLD], cpu_seconds * WALL_FACTOR + WALL_SLACK)
            if not woken and progress() == before:
                return False
        return True
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def memory_file() -> int:
    """conda-forge's builds lack `os.memfd_create`."""
    return checked(libc.memfd_create(b"output", CLOSE_ON_EXEC))


def head_and_tail(descriptor: int) -> str:
    size = os.fstat(descriptor).st_size
    if size <= HEAD_BYTES + TAIL_BYTES:
        content = os.pread(descriptor, size, 0)
    else:
        gap = f"\n[{size - HEAD_BYTES - TAIL_BYTES} bytes left out]\n".encode()
        content = (
            os.pread(descriptor, HEAD_BYTES, 0) + gap + os.pread(descriptor, TAIL_BYTES, size - TAIL_BYTES)
        )
    return content.decode(errors="replace")
