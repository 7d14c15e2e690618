"""A lone executor, for the commands that experiment on one script."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from actors.crash.bench import Bench
from actors.crash.triage import warmup_under
from actors.executor import confinement
from actors.executor.actor import ExecutorActor
from actors.executor.targets import parsing_python
from commands.runtime import Runtime
from messages.records import Setup, Target
from supervisor.errors import BadInput
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from syntax.scripts import (
    read_script,
    settings_in,
    shell_words,
    stated_environment,
    stated_warmup,
    without_header,
)

LONGEST_WARMUP = 10_000  # a script that states more shows a slowdown, and needs its long loops


def require_confinement(allow_unconfined: bool, what: str) -> None:
    if not (confinement.available() or allow_unconfined):
        raise BadInput(
            f"this kernel cannot confine {what}: that needs Landlock (Linux 5.13 or later, x86-64 or arm64). "
            "If you trust them, pass --allow-unconfined."
        )


@asynccontextmanager
async def executor_for(target: Target, runtime: Runtime) -> AsyncIterator[Mailbox[Any]]:
    executor: Mailbox[Any] = Mailbox("executor")
    async with supervise([actor(executor, lambda: ExecutorActor(runtime.workers, parsing_python(target)))]):
        yield executor


@asynccontextmanager
async def bench_for(
    target: Target, runtime: Runtime, save: Callable[[str], None] | None = None
) -> AsyncIterator[Bench]:
    async with executor_for(target, runtime) as executor:
        bench = Bench(executor, parsing_python(target), save)
        try:
            yield bench
        finally:
            await bench.close()


def load_script(path: Path) -> str:
    try:
        return read_script(path)
    except ValueError as error:
        raise BadInput(f"{path} is {error}") from None


def setup_for_script(path: Path, script: str, target: Target) -> tuple[Setup, str]:
    """How to run a user's script on a target, and the program in it.

    It gets the caller's interpreter settings, then those that it names, and this target's warm-up.
    """
    environment = {"PYTHON_JIT": "1", "PYTHONHASHSEED": "0"} | settings_in(shell_words(os.environ))
    environment |= stated_environment(script) | {"PYTHON_JIT": "1"}
    stated = stated_warmup(script) or 0
    warmup = stated if stated > LONGEST_WARMUP else warmup_under(target, environment)
    setup = Setup(
        target, environment, warmup, home=str(path.absolute().parent), confined=confinement.available()
    )
    return setup, without_header(script)
