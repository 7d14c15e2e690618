"""A lone executor, for the commands that experiment on one script."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from actors.crash.bench import Bench
from actors.executor import confinement
from actors.executor.actor import ExecutorActor
from actors.executor.targets import parsing_python
from commands.runtime import Runtime
from messages.records import Setup, Target
from supervisor.errors import BadInput
from supervisor.mailbox import Mailbox
from supervisor.tree import actor, supervise
from syntax.scripts import read_script, stated_environment, stated_warmup, without_header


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

    A script that backedge wrote gets the settings that it names, and this target's warm-up.
    """
    from actors.crash.triage import warmup_under

    environment = (
        {"PYTHON_JIT": "1", "PYTHONHASHSEED": "0"} | stated_environment(script) | {"PYTHON_JIT": "1"}
    )
    stated, needed = stated_warmup(script), warmup_under(target, environment)
    warmup = (
        stated if stated and stated > 2 * target.warmup > 1000 else needed
    )  # a slowdown's loops are longer
    setup = Setup(
        target, environment, warmup, home=str(path.absolute().parent), confined=confinement.available()
    )
    return setup, without_header(script)
