"""Other people's programs, run with a time limit and a cap on output. See `tether_main` for the inside."""

import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio
from anyio.abc import ByteReceiveStream

from supervisor.errors import JobFailed

TETHER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("tether_main.py")))
MAX_OUTPUT_BYTES = 64 << 20  # of each stream; a linter's JSON takes about 1 KiB a finding
SECRET_NAME = re.compile(r"(?<!CONFIG_)KEY|TOKEN|SECRET|PASSW|CREDENTIAL|CUSTOM_HEADERS", re.IGNORECASE)


class Ended(NamedTuple):
    status: int | None  # None if it was stopped at a limit, which `stderr` then names
    stdout: bytes
    stderr: bytes
    seconds: float


def without_keys(hidden: Collection[str] = ()) -> dict[str, str]:
    """This process's environment, less the `hidden` names and all that look like a secret's."""
    return {
        name: text for name, text in os.environ.items() if not (name in hidden or SECRET_NAME.search(name))
    }


async def run_tethered(
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    seconds: float,
    tether: Sequence[str] = TETHER,
) -> Ended:
    """Run a command with no input and no terminal. All that it started is dead when this returns.

    `tether` is a program that calls `tether_main.main`. It may be empty for a command that starts no other
    and ends at once, which saves 15 ms.
    """
    stdout, stderr, status = bytearray(), bytearray(), None
    limit = f"stopped at the time limit of {seconds:g} s"
    began = anyio.current_time()
    try:
        process = await anyio.open_process([*tether, *command], cwd=folder, env=env, start_new_session=True)
    except OSError as error:
        raise JobFailed(f"cannot run {command[0]} in {folder}: {error.strerror}") from None

    async def collect(stream: ByteReceiveStream | None, output: bytearray) -> None:
        nonlocal limit
        assert stream
        async for chunk in stream:
            output += chunk
            if len(output) > MAX_OUTPUT_BYTES:
                limit = f"stopped at the output limit of {MAX_OUTPUT_BYTES >> 20} MiB"
                scope.cancel()

    try:
        with anyio.move_on_after(seconds) as scope:
            async with anyio.create_task_group() as readers:
                readers.start_soon(collect, process.stdout, stdout)
                readers.start_soon(collect, process.stderr, stderr)
            status = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            if not tether and process.returncode is None:
                process.terminate()
            await process.aclose()  # closes the lifeline, then waits
    if status is None:
        stderr += f"\n{limit}".encode()
    return Ended(status, bytes(stdout), bytes(stderr), anyio.current_time() - began)
