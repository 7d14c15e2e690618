"""Waiting for a forked program, and reading what it left. Standard library only."""

import os
import signal
import time
from collections.abc import Callable

from actors.executor.landlock import checked, libc

CLOSE_ON_EXEC = 1
HEAD_BYTES = TAIL_BYTES = 32 << 10
# A program's own CPU timer stops it when it is busy. This much more CPU time stops one that defeats the
# timer, and this much more wall time one that sleeps.
CPU_FACTOR, CPU_SLACK = 1.25, 0.1
WALL_FACTOR, WALL_SLACK = 4, 1.0


def ends_in_time(pid: int, cpu_seconds: float, progress: Callable[[], object] = lambda: None) -> bool:
    """Wait for the process to end. The limits start again whenever `progress` changes."""
    cpu_clock = ~pid << 3 | 2  # what clock_getcpuclockid gives
    seen, cpu_since, wall_since = progress(), 0.0, time.monotonic()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    try:
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if signal.sigtimedwait([signal.SIGCHLD], CPU_SLACK):
                continue
            cpu, wall = time.clock_gettime(cpu_clock), time.monotonic()
            if seen != (seen := progress()):
                cpu_since, wall_since = cpu, wall
            elif (
                cpu - cpu_since > cpu_seconds * CPU_FACTOR + CPU_SLACK
                or wall - wall_since > cpu_seconds * WALL_FACTOR + WALL_SLACK
            ):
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
