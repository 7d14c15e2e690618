"""Running a script the way a user would: as a file, in a new process. It is still confined."""

import hashlib
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from actors.executor.confinement import OUTPUT_BYTES, Sandbox
from actors.executor.environment import environment_for
from actors.executor.oracle import CHATTER, outcome_of_death
from actors.executor.processes import ends_in_time, head_and_tail, memory_file
from actors.executor.session import ADDRESS
from messages.records import Outcome, Setup
from supervisor.errors import JobFailed

SCRIPT = "__script__.py"  # a name that shadows no module
KEPT_OUTPUT = 1 << 20


def run_plain(setup: Setup, script: str, root: str, seconds: float, *, jit: bool) -> Outcome:
    target = setup.target
    scratch = Path(root, "run")  # the same path every time, since scripts may print it
    with ExitStack() as stack:
        scratch.mkdir(exist_ok=True)
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        for neighbour in Path(setup.home).iterdir() if setup.home else ():
            if neighbour.name != SCRIPT:
                (scratch / neighbour.name).symlink_to(neighbour)
        (scratch / SCRIPT).write_text(script, encoding="utf-8")
        readable = [*target.folders, *filter(None, [setup.home])]
        sandbox = Sandbox(readable, str(scratch), confined=setup.confined, sanitized=target.sanitized)
        stack.enter_context(closing(sandbox))
        output, errors = (stack.enter_context(os.fdopen(memory_file(), "rb")) for _ in range(2))

        def enter() -> None:
            sandbox.enter(may_fork=True)
            signal.setitimer(signal.ITIMER_PROF, seconds)

        try:
            process = subprocess.Popen(
                [target.python, "-B", "-X", "faulthandler", SCRIPT],
                env=environment_for(setup, str(scratch), jit=jit),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
                preexec_fn=enter,
            )
        except OSError as error:
            raise JobFailed(f"the target {target.python} can no longer be run: {error.strerror}") from None
        try:
            in_time = ends_in_time(process.pid, seconds)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        _, wait_status, usage = os.wait4(process.pid, 0)
        status = process.returncode = os.waitstatus_to_exitcode(wait_status)
        printed, complaints = _printed(output.fileno()), head_and_tail(errors.fileno())
    if in_time and status == 0:
        outcome = Outcome("finished")
        printed += CHATTER.sub("", ADDRESS.sub(b"", complaints.encode()).decode())
    else:
        outcome = outcome_of_death(status if in_time else None, complaints, seconds)
    return outcome._replace(output=printed, seconds=usage.ru_utime + usage.ru_stime)


def _printed(descriptor: int) -> str:
    """The output without addresses. The middle of a huge one is replaced by its hash, so it still counts."""
    content = ADDRESS.sub(b"", os.pread(descriptor, min(os.fstat(descriptor).st_size, OUTPUT_BYTES), 0))
    if len(content) > KEPT_OUTPUT:
        gap = f"\n[left out; SHA-256 of the whole: {hashlib.sha256(content).hexdigest()}]\n".encode()
        content = content[: KEPT_OUTPUT // 2] + gap + content[-KEPT_OUTPUT // 2 :]
    return content.decode(errors="backslashreplace")
