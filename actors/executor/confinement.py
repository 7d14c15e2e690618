"""The limits on a fuzzed program. Standard library only: it runs inside the target."""

import os
import resource
import signal
from collections.abc import Sequence

from actors.executor import landlock, seccomp

MEMORY_BYTES = 2 << 30
OUTPUT_BYTES = 16 << 20  # also the size of each file in the scratch folder
SYSTEM_FOLDERS = (
    *("/usr", "/lib", "/lib64", "/bin", "/nix/store", "/etc/ld.so.cache", "/etc/localtime"),
    *("/dev/urandom", "/dev/zero", "/sys/devices/system/cpu"),
)
PR_SET_PDEATHSIG = 1


def available() -> bool:
    return landlock.version() > 0 and seccomp.supported()


def die_with_parent() -> None:
    landlock.libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Sandbox:
    """Prepared once, and entered by each forked child."""

    def __init__(self, readable: Sequence[str], scratch: str, *, confined: bool, sanitized: bool) -> None:
        self._scratch = scratch
        self._sanitized = sanitized
        readable = [*SYSTEM_FOLDERS, *readable, *(["/proc"] if sanitized else [])]
        self._rules = landlock.ruleset(readable, [scratch, os.devnull]) if confined else None

    def enter(self, *, may_fork: bool) -> None:
        die_with_parent()
        os.chdir(self._scratch)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (OUTPUT_BYTES, OUTPUT_BYTES))
        if not self._sanitized:  # ASan reserves terabytes, and has a limit of its own
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        if self._rules is not None:
            landlock.restrict(self._rules)
            seccomp.restrict(may_fork=may_fork)

    def close(self) -> None:
        if self._rules is not None:
            os.close(self._rules)
