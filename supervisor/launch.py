"""How a worker process is started. Standard library only, so one can start before anyio is imported."""

import os
import signal
import subprocess
from contextlib import suppress

from supervisor import worker_main

# No keys; and a fixed hash seed, so that a worker's choices depend on its arguments alone.
ENVIRONMENT = {"PYTHON_JIT": "0", "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
PASSED_ON = ("PATH", "TMPDIR", "LD_LIBRARY_PATH")


def worker_command(module: str, python: str) -> list[str]:
    return [python, "-S", "-P", "-W", "ignore", worker_main.__file__, module]


def worker_environment() -> dict[str, str]:
    return ENVIRONMENT | {name: os.environ[name] for name in PASSED_ON if name in os.environ}


class HeadStart:
    """A worker that begins its first call at once. `Worker.adopt` takes it over when the event loop runs.

    The call gets one more argument: a descriptor that becomes readable when the host is ready.
    """

    def __init__(self, module: str, python: str, function: str, *arguments: object) -> None:
        self.python = python
        ready, bell = os.pipe()
        self.bell = os.fdopen(bell, "wb")
        self.process = subprocess.Popen(
            worker_command(module, python),
            env=worker_environment(),
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[ready],
            start_new_session=True,
        )
        os.close(ready)
        assert self.process.stdin
        self.process.stdin.write(worker_main.frame((function, (*arguments, ready))))

    def close(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.bell.close()
        with self.process:  # closes its pipes, and waits
            pass
